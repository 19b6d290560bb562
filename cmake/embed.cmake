# Run by perch_embed: turns the file INPUT into the C++ source OUTPUT.
file(READ ${INPUT} hex HEX)
string(LENGTH "${hex}" digits)
math(EXPR size "${digits} / 2")
string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
file(WRITE ${OUTPUT} "#include <string_view>
namespace perch::embedded {
std::string_view ${FUNCTION}() {
  alignas(16) static constexpr char bytes[] = \"${bytes}\";
  return {bytes, ${size}};
}
}  // namespace perch::embedded
")
