#include "runtime/inspect/verify.h"

#include <algorithm>

#include "backends/cuda/compile/compiler.h"
#include "core/base/text.h"
#include "planner/explain/summary.h"
#include "planner/explain/wording.h"
#include "runtime/inspect/verify_ptx.h"

namespace perch {
namespace {

// Holds one kernel's promises against its compiled code.
class KernelCheck {
 public:
  KernelCheck(const explain::KernelSummary& summary, const cuda::Binary& binary,
              std::vector<Finding>& findings)
      : summary_(summary),
        kernel_(*summary.kernel),
        report_(ptx::own_part(binary.report, kernel_.name)),
        facts_(ptx::read_facts(binary.ptx, kernel_.name)),
        findings_(findings) {}

  void run() {
    check_block("the argument block", kernel_.args_bytes, facts_.args_bytes);
    check_block("the constant block", kernel_.constant_bytes, facts_.constant_bytes);
    check_shared_memory();
    for (const explain::Value& value : summary_.values) {
      if (value.operand != nullptr) check_value(value);
    }
    if (!calls_users_code()) check_hoisted_work();
    check_local_memory();
  }

 private:
  void report(bool holds, std::string text) {
    findings_.push_back({kernel_.name, holds, std::move(text)});
  }

  void check_block(std::string_view name, std::int64_t planned, std::int64_t built) {
    constexpr std::int64_t widest_alignment = 16;  // a struct is padded to a multiple of its own
    if (planned == 0 && built == 0) return;
    const bool holds = built >= planned && built < planned + widest_alignment;
    report(holds, fmt::format("{} has {}{}{}", name,
                              holds ? "its " : fmt::format("{} bytes, not the ", built), planned,
                              holds ? " bytes" : " planned"));
  }

  // Staging also reads a table from global memory, so only this tells the two places apart.
  void check_shared_memory() {
    const auto is_shared = [](const ptx::Read& read) { return read.space == Placement::shared; };
    if (kernel_.shared_bytes == 0 &&
        std::any_of(facts_.reads.begin(), facts_.reads.end(), is_shared)) {
      report(false, "it reads shared memory, of which the plan has none");
    }
  }

  [[nodiscard]] bool is_read(const explain::Value& value) const {
    return std::any_of(facts_.reads.begin(), facts_.reads.end(), [&](const ptx::Read& read) {
      if (!value.offset) return read.through_pointer && points_to(read, *value.operand);
      // The compiler folds the -1 of `t[i - 1]` into the table's offset.
      const std::int64_t slack = read.indexed ? value.bytes - 1 : 0;
      return !read.through_pointer && read.space == value.placement &&
             read.offset + read.bytes + slack > *value.offset &&
             read.offset < *value.offset + value.bytes;
    });
  }

  [[nodiscard]] bool points_to(const ptx::Read& read, const Operand& operand) const {
    return std::any_of(kernel_.fields.begin(), kernel_.fields.end(), [&](const Field& field) {
      return field.kind == Field::Kind::pointer && &kernel_.operands[field.index] == &operand &&
             field.space == read.space && field.offset == read.offset;
    });
  }

  void check_value(const explain::Value& value) {
    const bool holds = is_read(value);
    report(holds, fmt::format("{}{} read {}from {}", value.name, holds ? " is" : " is not",
                              value.from.empty() ? "" : "ready-made ", value.place_text()));
  }

  template <class Test>
  [[nodiscard]] bool computes(Test test) const {
    return std::any_of(kernel_.body.begin(), kernel_.body.end(),
                       [&](const Instruction& instruction) { return test(instruction.prim); });
  }

  // The plan knows nothing of the work in that.
  [[nodiscard]] bool calls_users_code() const {
    return computes([](Prim prim) { return prim == Prim::call; });
  }

  // The costly instructions of the PTX must all be owed to work that the plan left in the kernel.
  void check_hoisted_work() {
    const bool functions = computes([](Prim prim) {
      return is_approximate(prim) || prim == Prim::floor_div || prim == Prim::mod ||
             prim == Prim::fmod;
    });
    const bool roots = computes([](Prim prim) {
      return prim == Prim::sqrt || prim == Prim::asin || prim == Prim::acos ||
             prim == Prim::asinh || prim == Prim::acosh || prim == Prim::hypot;
    });
    const bool divisions = computes([](Prim prim) { return prim == Prim::div; });
    const bool statistics = !kernel_.accumulators.empty();
    struct Work {
      std::string_view name;
      std::vector<std::string_view> operations;
      bool planned;
    };
    const Work costly[] = {
        {"square root", {"sqrt", "rsqrt"}, roots || statistics},
        {"float division", {"div", "rcp"}, divisions || functions || statistics},
        {"transcendental instruction", {"ex2", "lg2", "sin", "cos", "tanh"}, functions}};
    std::vector<std::string> absent;
    for (const Work& work : costly) {
      if (work.planned) continue;
      if (std::any_of(work.operations.begin(), work.operations.end(),
                      [&](std::string_view name) { return facts_.operations.contains(name); })) {
        report(false, fmt::format("the PTX holds a {} that the plan does not", work.name));
      } else {
        absent.push_back(fmt::format("no {}", work.name));
      }
    }
    if (!absent.empty()) report(true, fmt::format("the PTX holds {}", join(absent, ", ")));
  }

  void check_local_memory() {
    const std::int64_t frame = ptx::reported(report_, " bytes stack frame");
    const std::int64_t spilled = ptx::reported(report_, " bytes spill stores");
    // CUDA's range reduction has a small frame, and so may a call to a block collective.
    const bool frame_expected =
        spilled > 0 || kernel_.reduces() || calls_users_code() || computes([](Prim prim) {
          return prim == Prim::sin || prim == Prim::cos || prim == Prim::tan;
        });
    if (facts_.copies_to_local) return report(false, "each thread copies values to local memory");
    if (frame > 0 && !frame_expected) {
      return report(false, fmt::format("each thread keeps {} in local memory", bytes_text(frame)));
    }
    report(true, fmt::format("no value is copied to local memory ({} registers, {} spilled)",
                             ptx::reported(report_, " registers"), bytes_text(spilled)));
  }

  const explain::KernelSummary& summary_;
  const Kernel& kernel_;
  std::string report_;
  ptx::Facts facts_;
  std::vector<Finding>& findings_;
};

auto compile_for_target(const Plan& plan) {
  return cuda::Compiler().compile(plan, plan.target.capability);
}

}  // namespace

bool Verification::passed() const {
  return std::all_of(findings.begin(), findings.end(),
                     [](const Finding& finding) { return finding.holds; });
}

std::string Verification::text() const {
  std::string lines;
  for (const Finding& finding : findings) {
    lines += fmt::format("{}{}: {}\n", finding.holds ? "  ok     " : "  WRONG  ", finding.kernel,
                         explain::printable(finding.text));
  }
  return fmt::format("{}The code for {}{} its plan.\n", lines, arch,
                     passed() ? " matches" : " does not match");
}

Verification verify(const Plan& plan) { return verify(plan, plan); }

Verification verify(const Plan& plan, const Plan& built) {
  const Target& target = plan.target;
  if (!target.is_gpu || !target.buildable) {
    fail(fmt::format("cannot verify a plan for {}: CUDA does not compile for it", target.name),
         "choose a GPU from sm_75 on, for example with --arch sm_90.");
  }
  const auto binaries = compile_for_target(built);
  const explain::Summary summary = explain::summarize(plan);
  Verification verification{target.name};
  for (std::size_t index = 0; index < summary.kernels.size(); ++index) {
    KernelCheck(summary.kernels[index], *binaries.at(index), verification.findings).run();
  }
  return verification;
}

std::vector<KernelResources> kernel_resources(const Plan& plan) {
  // Compiling a long plan takes seconds, and a dry run should not.
  constexpr std::size_t most_instructions = 600;
  constexpr std::size_t cost_of_a_kernel = 50;
  std::size_t instructions = 0;
  for (const Kernel& kernel : plan.kernels)
    instructions += cost_of_a_kernel + kernel.usual_body().size();
  if (!plan.target.is_gpu || !plan.target.buildable || instructions > most_instructions ||
      !cuda::has_compiler())
    return {};
  std::vector<KernelResources> resources;
  try {
    for (const auto& binary : compile_for_target(plan)) {
      const std::string& name = plan.kernels[resources.size()].name;
      const std::string report = ptx::own_part(binary->report, name);
      resources.push_back({plan.target.name, name, ptx::reported(report, " registers"),
                           ptx::reported(report, " bytes spill stores")});
    }
  } catch (const Error&) {
    return {};  // this NVRTC may be older than the target; the plan is still worth showing
  }
  return resources;
}

}  // namespace perch
