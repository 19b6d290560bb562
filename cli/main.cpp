#include <csignal>
#include <new>

#include "cli/commands/commands.h"
#include "cli/print/console.h"
#include "perch/error.hpp"

int main(int argc, char** argv) {
  using namespace perch::cli;
  constexpr int machine_failed = 1;
  constexpr int input_is_wrong = 2;
  // A limit on file size is then an error to report, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const Command commands[] = {
        run_command(),   plan_command(),  ops_command(),       devices_command(),
        place_command(), bench_command(), calibrate_command(), cache_command(),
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
