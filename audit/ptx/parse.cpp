#include <algorithm>
#include <utility>

#include "audit/ptx/module.h"
#include "audit/ptx/tokens.h"
#include "core/base/text.h"

namespace perch::ptx {
namespace {

constexpr std::int64_t most_bytes = std::int64_t{1} << 40;  // of a variable
constexpr std::size_t most_statements = 2'000'000;
constexpr int most_lines = 1 << 30;
constexpr std::size_t most_words = 4096;  // of an instruction, or parameters of a function
constexpr int most_scopes = 64;           // within each other

class Parser {
 public:
  explicit Parser(std::shared_ptr<const SourceFile> source) : in_(source) {
    module_.source = std::move(source);
  }

  Module run() {
    if (!in_.accept(".version")) {
      in_.refuse(in_.peek(), "this is not PTX, which starts with .version",
                 "the name of CUDA source ends in .cu.");
    }
    in_.word();
    in_.expect(".target");
    if (!in_.peek().starts_with("sm_")) in_.refuse_next("an architecture, such as sm_90,");
    module_.target = in_.word();
    while (in_.accept(",")) module_.is_debug |= in_.word() == "debug";
    while (!in_.peek().empty()) read_item();
    return std::move(module_);
  }

 private:
  void skip_through(std::string_view end) {
    while (in_.take() != end) continue;
  }
  int small_number() { return static_cast<int>(in_.number(most_lines)); }

  void read_item() {
    if (in_.accept(".address_size")) {
      in_.number(64);
    } else if (in_.accept(".file")) {
      read_file();
    } else if (in_.accept(".section")) {
      skip_through("}");
    } else if (in_.accept(".pragma") || in_.accept(".alias")) {
      skip_through(";");
    } else {
      const bool is_extern = in_.accept(".extern");
      while (in_.accept(".visible") || in_.accept(".weak") || in_.accept(".common")) continue;
      if (in_.peek() == ".entry" || in_.peek() == ".func") return read_function();
      if (!in_.peek().starts_with('.')) in_.refuse_next("a function or a variable");
      read_variables(module_.variables, is_extern);
    }
  }

  void read_file() {
    const int number = small_number();
    if (!in_.peek().starts_with('"') || in_.peek().size() > 4096) in_.refuse_next("a file's name");
    const std::string_view quoted = in_.take();
    module_.files[number] = quoted.substr(1, quoted.size() - 2);
    while (in_.accept(",")) in_.word();
  }

  // `.const .align 16 .b8`, as a variable of one element with no name yet.
  Variable read_type() {
    Variable variable{.space = Space::generic, .bytes = 1};
    std::int64_t width = 1;
    while (in_.peek().starts_with('.')) {
      const std::string_view word = in_.take().substr(1);
      if (word.ends_with("align")) in_.number(most_bytes);
      if (word == "attribute") skip_through(")");
      if (word == "v2" || word == "v4") width = word[1] - '0';
      if (variable.space == Space::generic) variable.space = space_named(word);
      if (const auto scalar = scalar_named(word)) variable.bytes = width * scalar->bits / 8;
    }
    return variable;
  }

  Variable read_name(Variable variable) {
    variable.name = in_.word();
    while (in_.accept("[")) {
      const std::int64_t most = most_bytes / std::max<std::int64_t>(variable.bytes, 1);
      variable.bytes *= in_.peek() == "]" ? 0 : in_.number(most);
      in_.expect("]");
    }
    return variable;
  }

  void read_variables(std::map<std::string_view, Variable>& variables, bool is_extern) {
    Variable type = read_type();
    type.is_extern = is_extern;
    do {
      const Variable variable = read_name(type);
      variables[variable.name] = variable;
    } while (in_.accept(","));
    if (in_.accept("=")) return skip_through(";");
    in_.expect(";");
  }

  std::vector<Variable> read_parameters() {
    std::vector<Variable> parameters;
    if (!in_.accept("(")) return parameters;
    while (!in_.accept(")")) {
      if (!parameters.empty()) in_.expect(",");
      if (parameters.size() == most_words) in_.refuse_next("fewer parameters");
      parameters.push_back(read_name(read_type()));
    }
    return parameters;
  }

  void read_function() {
    Function function{.is_kernel = in_.take() == ".entry"};
    function.results = read_parameters();
    function.name = in_.word();
    function.parameters = read_parameters();
    while (in_.peek().starts_with('.')) {
      const std::string_view directive = in_.take();
      if (directive == ".pragma") skip_through(";");
      std::array<int, 3> sizes{1, 1, 1};
      for (int& size : sizes) {
        if (number_in(in_.peek())) size = static_cast<int>(std::min(in_.number(most_lines), 1024L));
        in_.accept(",");
      }
      if (directive == ".reqntid") function.required_block = sizes;
      if (directive == ".maxntid") function.most_threads = sizes[0] * sizes[1] * sizes[2];
    }
    if (in_.accept(";")) return;
    in_.expect("{");
    read_body(function);
    module_.functions.push_back(std::move(function));
  }

  // `.loc 2 107 3, function_name f, inlined_at 1 20 5`
  void read_location() {
    const std::array place{small_number(), small_number(), small_number()};
    Location location{place[0], place[1]};
    while (in_.accept(",")) {
      if (in_.word() == "inlined_at") {
        const auto caller = locations_.find({small_number(), small_number(), small_number()});
        if (caller != locations_.end()) location.caller = caller->second;
      } else {
        in_.word();
        if (in_.accept("+")) in_.word();
      }
    }
    if (location.line == 0) return;  // the compiler's own code, which belongs to what came before
    location_ = locations_[place] = static_cast<int>(module_.locations.size());
    module_.locations.push_back(location);
  }

  void read_body(Function& function) {
    outer_scopes_ = {-1};
    labels_.clear();
    location_ = -1;
    for (int scope = 0, depth = 1; scope >= 0;) {
      if (depth > most_scopes) in_.refuse_next("fewer braces within each other");
      if (in_.accept("{")) {
        outer_scopes_.push_back(std::exchange(scope, static_cast<int>(outer_scopes_.size())));
        ++depth;
      } else if (in_.accept("}")) {
        scope = outer_scopes_[scope];
        --depth;
      } else if (in_.accept(".loc")) {
        read_location();
        if (function.location < 0) function.location = location_;
      } else if (!in_.peek().starts_with('.')) {
        read_statement(function, scope);
      } else if (space_named(in_.peek().substr(1)) != Space::generic) {
        read_variables(function.variables, false);
      } else {
        skip_through(";");
      }
    }
    for (Instruction& instruction : function.body) {
      if (instruction.name() == "bra" || instruction.name() == "brx") link(instruction);
    }
  }

  void read_statement(Function& function, int scope) {
    if (++statements_ > most_statements) {
      in_.refuse(in_.peek(), "the PTX has more than 2,000,000 instructions and labels");
    }
    Instruction instruction{.scope = scope, .location = location_};
    if (in_.accept("@")) {
      instruction.negated = in_.accept("!");
      instruction.guard = in_.word();
    }
    if (!in_.at_word()) in_.refuse_next("an instruction");
    instruction.opcode = in_.take();
    if (in_.accept(":")) {
      Label& label = labels_[{scope, instruction.opcode}];
      label = {static_cast<int>(function.body.size())};
      if (in_.accept(".branchtargets")) label.cases = read_words();
      return;
    }
    if (instruction.opcode[0] < 'a') in_.refuse(instruction.opcode, "this is not an instruction");
    instruction.words = read_words();
    function.body.push_back(std::move(instruction));
  }

  std::vector<Word> read_words() {
    std::vector<Word> words;
    int operand = 0;
    std::string open;
    for (bool follows_word = false; !open.empty() || !in_.accept(";");) {
      if (words.size() == most_words) in_.refuse_next("fewer operands");
      if (follows_word && (in_.accept("+") || (in_.at_word() && in_.peek().starts_with('-')))) {
        words.back().offset = number_in(in_.word()).value_or(0);
      } else if (in_.at_word()) {
        if (follows_word) in_.refuse_next("a comma or a semicolon");
        words.push_back({in_.take(), 0, operand, open.starts_with(']')});
        follows_word = true;
      } else {
        const char sign = in_.peek().empty() ? '?' : in_.peek()[0];
        const std::size_t bracket = std::string_view("[{(").find(sign);
        if (bracket != std::string_view::npos) {
          open += "]})"[bracket];
        } else if (open.ends_with(sign)) {
          open.pop_back();
        } else if (sign != ',' && sign != '|' && sign != '!') {
          in_.refuse_next(open.empty() ? "an operand" : quote(open.substr(open.size() - 1)));
        }
        if (sign == ',' && open.empty() && !words.empty()) operand = words.back().operand + 1;
        follows_word = false;
        in_.take();
      }
    }
    return words;
  }

  struct Label {
    int position = 0;
    std::vector<Word> cases;  // of a jump table
  };

  [[nodiscard]] const Label& label_named(std::string_view name, int scope) const {
    for (; scope >= 0; scope = outer_scopes_[scope]) {
      if (const auto found = labels_.find({scope, name}); found != labels_.end()) {
        return found->second;
      }
    }
    in_.refuse(name, "the function has no such label");
  }

  void link(Instruction& branch) {
    if (branch.words.empty()) in_.refuse(branch.opcode, "this branch has no label");
    const Label& label = label_named(branch.words.back().text, branch.scope);
    if (label.cases.empty()) branch.targets = {label.position};
    // Many branches through one table would take far more memory than their text.
    cases_ += label.cases.size();
    if (cases_ > module_.source->text.size() / 8) in_.refuse(branch.opcode, "too many jump tables");
    for (const Word& word : label.cases) {
      branch.targets.push_back(label_named(word.text, branch.scope).position);
    }
  }

  Tokens in_;
  Module module_;
  std::map<std::array<int, 3>, int> locations_;  // the latest of each file, line and column
  std::size_t statements_ = 0;
  std::size_t cases_ = 0;

  // Of the current function.
  int location_ = -1;
  std::vector<int> outer_scopes_;
  std::map<std::pair<int, std::string_view>, Label> labels_;
};

}  // namespace

Module parse(std::shared_ptr<const SourceFile> source) { return Parser(std::move(source)).run(); }

}  // namespace perch::ptx
