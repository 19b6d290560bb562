#pragma once
#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace perch::cli {

// A flag such as "--set", or a positional argument such as "PIPELINE". It fills `target`: a bool
// is a switch, and a vector takes one value each time that the flag is given.
struct Flag {
  std::string name;
  std::variant<bool*, int*, std::string*, std::vector<std::string>*> target;
  std::string value_name;  // in the help: "NAME=FILE"
  std::string help;
  bool required = false;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<Flag> flags;
  // Returns the exit status, or throws Error. It owns what the flags point to.
  std::function<int()> run;
  // Takes all that follows "--", for a command that passes it on.
  std::vector<std::string>* rest = nullptr;
};

// Fills the flags of the command that the arguments name, and returns it. Null if they asked for
// help or the version, which it has then printed.
[[nodiscard]] const Command* parse_command_line(std::span<const Command> commands, int argc,
                                                const char* const* argv);

}  // namespace perch::cli
