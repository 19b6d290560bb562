// The only file that includes CLI11.
#include <CLI/CLI.hpp>

#include "cli/command.h"
#include "cli/print/console.h"
#include "core/base/source.h"
#include "core/base/text.h"

namespace perch::cli {
namespace {

void add_flag(CLI::App& app, const Flag& flag) {
  if (bool* const* on = std::get_if<bool*>(&flag.target)) {
    app.add_flag_callback(
        flag.name, [on] { **on = true; }, flag.help);
    return;
  }
  const auto store = [&flag](const CLI::results_t& values) {
    if (const auto* list = std::get_if<std::vector<std::string>*>(&flag.target)) **list = values;
    if (const auto* text = std::get_if<std::string*>(&flag.target)) **text = values.back();
    if (const auto* count = std::get_if<int*>(&flag.target)) {
      const std::string& digits = values.back();
      if (digits.empty() || digits.size() > 9 ||
          digits.find_first_not_of("0123456789") < digits.size()) {
        fail(fmt::format("{} takes a whole number, not {}", flag.name, quote(digits)));
      }
      **count = std::stoi(digits);
    }
    return true;
  };
  CLI::Option* option = app.add_option(flag.name, store, flag.help)->type_name(flag.value_name);
  option->required(flag.required);
  if (flag.name.starts_with('-')) option->take_all();
}

[[noreturn]] void fail_on_extra(const Command& command, const std::string& extra) {
  std::vector<std::string> names = {"--help"};
  for (const Flag& flag : command.flags) {
    if (flag.name.starts_with('-')) names.push_back(flag.name);
  }
  if (extra.starts_with('-')) {
    const std::string name = extra.substr(0, extra.find('='));
    fail(fmt::format("perch {} has no flag {}", command.name, quote(name)), suggest(name, names));
  }
  fail(fmt::format("perch {} did not expect {}", command.name, quote(extra)),
       fmt::format("each value needs its own flag; see perch {} --help.", command.name));
}

}  // namespace

const Command* parse_command_line(std::span<const Command> commands, int argc,
                                  const char* const* argv) {
  CLI::App app("Runs array pipelines on NVIDIA GPUs and CPUs.", "perch");
  app.set_version_flag("--version", "perch " PERCH_VERSION, "Print the version and exit");
  app.allow_extras()->require_subcommand(0, 1);
  std::vector<std::string> names;
  for (const Command& command : commands) {
    CLI::App* parser = app.add_subcommand(command.name, command.summary)->group("Commands");
    for (const Flag& flag : command.flags) add_flag(*parser, flag);
    names.push_back(command.name);
    if (command.rest == nullptr || argc < 2 || command.name != argv[1]) continue;
    const auto* dashes = std::find(argv, argv + argc, std::string_view("--"));
    if (dashes != argv + argc) command.rest->assign(dashes + 1, argv + argc);
    argc = static_cast<int>(dashes - argv);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForVersion& version) {
    print(fmt::format("{}\n", version.what()));
    return nullptr;
  } catch (const CLI::Success&) {
    print(app.help());
    return nullptr;
  } catch (const CLI::ArgumentMismatch& error) {
    // A flag takes whatever follows it, so only the last can lack its value.
    std::string_view last = argv[argc - 1];
    if (last.ends_with('=')) last.remove_suffix(1);
    const bool is_flag = last.starts_with("--") && last.find('=') == std::string_view::npos;
    fail(is_flag ? fmt::format("{} needs a value", last) : error.what());
  } catch (const CLI::ParseError& error) {
    const std::string command =
        app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + " ";
    fail(error.what(), fmt::format("see perch {}--help.", command));
  }
  if (const std::vector<std::string> extras = app.remaining(); !extras.empty()) {
    const std::string& word = extras[0];
    fail(fmt::format("{} is not a command of perch", quote(word)),
         word == "help" ? "see perch --help."
         : word.ends_with(".toml")
             ? fmt::format("write perch run {}, or perch plan {}.", word, word)
             : suggest(word, names));
  }
  for (const Command& command : commands) {
    const CLI::App* parser = app.get_subcommand(command.name);
    if (!parser->parsed()) continue;
    for (const std::string& extra : parser->remaining()) {
      if (extra != "--") fail_on_extra(command, extra);
    }
    return &command;
  }
  print_aside(app.help());
  fail("no command was given");
}

}  // namespace perch::cli
