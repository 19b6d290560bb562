#include "runtime/measure/place_report.h"

#include <algorithm>

#include "core/base/json.h"
#include "core/base/text.h"
#include "core/base/types/type_table.h"
#include "io/profile/profile.h"
#include "planner/explain/text_layout.h"
#include "planner/explain/wording.h"
#include "planner/plan/size_class.h"
#include "planner/planner.h"
#include "runtime/engine/device.h"
#include "runtime/inspect/settings.h"
#include "runtime/measure/place_advice.h"

namespace perch::measure {
namespace {

constexpr std::int64_t most_asked_elements = std::int64_t{1} << 40;

// Throws for a shape with no elements, or with more than any GPU holds.
void check_asked_shape(const Dims& shape, std::string_view text) {
  double elements = 1;
  for (const std::int64_t extent : shape) elements *= static_cast<double>(extent);
  if (elements < 1 || elements > most_asked_elements) {
    fail(fmt::format("{} must have from 1 to 2^40 elements", quote(text)));
  }
}

Pattern parse_pattern(std::string_view text) {
  std::string wanted = lower_case(text);
  std::replace(wanted.begin(), wanted.end(), '_', '-');
  std::vector<std::string> names;
  for (const Pattern pattern : {Pattern::uniform, Pattern::swept, Pattern::warp_uniform,
                                Pattern::sequential, Pattern::divergent}) {
    names.emplace_back(name_of(pattern));
    if (names.back() == wanted) return pattern;
  }
  fail(fmt::format("{} is not a way to read a value", quote(text)), suggest(text, names));
}

// The answer is CUDA, so a type may have its name there, as on Linux.
std::optional<Type> parse_cuda_type(std::string_view name) {
  constexpr std::pair<std::string_view, Type> c_names[] = {
      {"char", Type::i8},           {"signed char", Type::i8},
      {"unsigned char", Type::u8},  {"unsigned short", Type::u16},
      {"int", Type::i32},           {"unsigned", Type::u32},
      {"unsigned int", Type::u32},  {"uint", Type::u32},
      {"long", Type::i64},          {"long long", Type::i64},
      {"unsigned long", Type::u64}, {"unsigned long long", Type::u64},
      {"size_t", Type::u64}};
  for (const auto& [c_name, type] : c_names) {
    if (name == c_name) return type;
  }
  for (const TypeInfo& row : type_table) {
    if (name == row.cuda_name) return row.type;
  }
  return parse_type(name);
}

PlaceQuestion question_of(const PlaceRequest& request) {
  const std::string_view value = request.value;
  const std::size_t bracket = value.find('[');
  const std::optional<Type> type = parse_cuda_type(value.substr(0, bracket));
  if (!type || (bracket != std::string_view::npos && !value.ends_with(']'))) {
    fail(fmt::format("{} is not a type, or a type with a shape", quote(value)),
         "write f32 for a scalar, or 'u8[256]' or 'f32[33,33,33,3]' for a table.");
  }
  PlaceQuestion question{.type = *type,
                         .length = static_cast<std::int64_t>(typical_length(SizeClass::large))};
  if (bracket != std::string_view::npos) {
    question.shape = parse_shape(value.substr(bracket + 1, value.size() - bracket - 2));
    check_asked_shape(question.shape, value);
  }
  if (!request.length.empty()) {
    const Dims shape = parse_shape(request.length);
    check_asked_shape(shape, request.length);
    question.length = View{.shape = shape}.size();
  }
  const bool is_table = !question.shape.empty();
  question.pattern = is_table ? Pattern::divergent : Pattern::uniform;
  question.changes = is_table ? Changes::rarely : Changes::often;
  if (!request.read.empty()) question.pattern = parse_pattern(request.read);
  if (!request.changes.empty()) question.changes = parse_changes(request.changes);
  return question;
}

std::string advice_text(const PlaceAdvice& advice, const Target& target) {
  std::string text = fmt::format("\n{}: {}  ({}; {})\n{}", explain::printable(target.name),
                                 name_of(advice.placement), explain::time_text(advice.microseconds),
                                 explain::printable(explain::costs_text(target)),
                                 explain::paragraph("  ", advice.reason));
  for (const Rejection& rejection : advice.rejected) {
    const std::string time = rejection.microseconds < 0
                                 ? ""
                                 : fmt::format(" ({})", explain::time_text(rejection.microseconds));
    text += explain::paragraph(fmt::format("  not {}{}: ", name_of(rejection.placement), time),
                               rejection.reason);
  }
  if (!target.note.empty()) text += explain::paragraph("  note: ", target.note);
  if (!target.buildable)
    text += "  note: the CUDA toolkit no longer builds for this architecture\n";
  if (!advice.declaration.empty())
    text += fmt::format("\n    {}\n", join(advice.declaration, "\n    "));
  return text;
}

Json advice_json(const PlaceQuestion& question, const PlaceAdvice& advice, const Target& target) {
  Json rejected = Json::array();
  for (const Rejection& rejection : advice.rejected) {
    Json entry = Json::object().set("placement", name_of(rejection.placement));
    if (rejection.microseconds >= 0) {
      entry.set("microseconds", rejection.microseconds);
      entry.set("tie", explain::is_tie(rejection, advice.microseconds));
    }
    rejected.push(entry.set("reason", rejection.reason));
  }
  Json json = Json::object().set("format", 1).set("arch", target.name);
  json.set("costs", target.measured ? "measured" : "estimated").set("bytes", question.bytes());
  json.set("placement", name_of(advice.placement)).set("reason", advice.reason);
  json.set("microseconds", advice.microseconds).set("rejected", rejected);
  if (!target.note.empty()) json.set("note", target.note);
  return json.set("declaration", join(advice.declaration, "\n"));
}

}  // namespace

PlaceReport place_report(const PlaceRequest& request) {
  const PlaceQuestion question = question_of(request);
  std::vector<Target> targets;
  for (const std::string& arch : request.archs) targets.push_back(find_target(arch));
  if (targets.empty()) {
    const bool has_gpu = !cuda::devices().empty();
    targets.push_back(has_gpu ? Device({.device = "cuda"}).target() : find_target("sm_90"));
  }

  std::string text = fmt::format("{} ({}), read {}, changes {}, for {} elements\n", request.value,
                                 bytes_text(question.bytes()), name_of(question.pattern),
                                 name_of(question.changes), explain::count_text(question.length));
  std::vector<Json> answers;
  for (const Target& target : targets) {
    PlaceAdvice advice = advise(question, at_own_rates(target));
    if (target.is_gpu) explain::call_ties(advice.rejected, advice.microseconds);
    text += advice_text(advice, target);
    answers.push_back(advice_json(question, advice, target));
  }
  return {text, (answers.size() == 1 ? answers[0] : Json(answers)).text(2) + "\n"};
}

}  // namespace perch::measure
