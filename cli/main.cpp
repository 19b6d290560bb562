#include <csignal>
#include <new>

#include "cli/commands/commands.h"
#include "cli/print/console.h"
#include "core/base/system/descriptors.h"
#include "core/base/system/temporary_name.h"
#include "perch/error.hpp"

namespace {

void clean_up_and_end(int signal) {
  perch::remove_temporary_names();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void handle_signals() {
  // A limit on file size is then an error to report, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, clean_up_and_end) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace

int main(int argc, char** argv) {
  using namespace perch::cli;
  constexpr int machine_failed = 1;
  constexpr int input_is_wrong = 2;
  perch::reserve_standard_descriptors();
  handle_signals();
  try {
    const Command commands[] = {
        run_command(),   plan_command(),  audit_command(),     ops_command(),   devices_command(),
        place_command(), bench_command(), calibrate_command(), cache_command(), schema_command(),
    };
    const Command* command = parse_command_line(commands, argc, argv);
    return command == nullptr ? 0 : command->run();
  } catch (const perch::Error& error) {
    print_aside(error.what());
    print_aside("\n");
    return error.kind() == perch::Error::Kind::input ? input_is_wrong : machine_failed;
  } catch (const std::bad_alloc&) {
    print_aside("error: out of memory\n");
  } catch (const std::exception& error) {
    print_aside("error: ");
    print_aside(error.what());
    print_aside("\n");
  }
  return machine_failed;
}
