#include "io/arrays/formats/npy_header.h"

#include <charconv>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/base/types/type_table.h"
#include "core/base/types/types.h"
#include "io/file/file_error.h"

namespace perch {
namespace {

// Parses the Python dictionary that describes the array.
class NpyDictionary {
 public:
  NpyDictionary(std::string_view text, const std::string& path) : rest_(text), path_(path) {}

  NpyHeader parse() {
    bool has_type = false;
    bool has_order = false;
    bool has_shape = false;
    expect("{");
    while (!take("}")) {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        parse_descr();
        has_type = true;
      } else if (key == "fortran_order") {
        header_.fortran_order = take("True");
        if (!header_.fortran_order) expect("False");
        has_order = true;
      } else if (key == "shape") {
        parse_shape();
        has_shape = true;
      } else {
        damaged("it has a key other than descr, fortran_order and shape");
      }
      take(",");
    }
    if (!has_type || !has_order || !has_shape) damaged("it lacks descr, fortran_order or shape");
    return header_;
  }

 private:
  [[noreturn]] void damaged(std::string_view cause) const {
    fail_in(path_, fmt::format("the .npy header is damaged: {}", cause));
  }

  bool take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) damaged(fmt::format("expected {}", quote(token)));
  }

  std::string_view string() {
    take("u");  // Python 2
    const char mark = take("'") ? '\'' : take("\"") ? '"' : '\0';
    const std::size_t end = rest_.find(mark);
    if (mark == '\0' || end == std::string_view::npos) damaged("expected a name in quotes");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void parse_descr() {
    if (take("[")) {
      fail_in(path_, "the file holds records with named fields, not plain numbers",
              "save one field: numpy.save(path, array[\"name\"]).");
    }
    std::string_view code = string();
    header_.big_endian = code.starts_with('>');
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    if (code == "?") code = "b1";
    if (code == "d") code = "f8";
    if (code == "f") code = "f4";
    for (const TypeInfo& row : type_table) {
      header_.type = row.type;
      if (!code.empty() && code == row.npy_code) return;
    }
    const char kind = code.empty() ? '\0' : code[0];
    const std::string_view what = kind == 'O'                      ? "pickled Python objects"
                                  : kind == 'c'                    ? "complex numbers"
                                  : code == "f12" || code == "f16" ? "long doubles"
                                  : kind == 'U' || kind == 'S'     ? "text"
                                  : kind == 'M' || kind == 'm'     ? "dates or durations"
                                                                   : "elements of an unknown type";
    fail_in(path_, fmt::format("the file holds {} ({})", what, quote(code.substr(0, 16))),
            "Perch reads bools, integers, and floats of 16, 32 or 64 bits.");
  }

  void parse_shape() {
    header_.shape = {};
    expect("(");
    while (!take(")")) {
      std::int64_t extent = -1;
      const char* end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent).ptr;
      if (extent < 0) damaged("its shape is not a list of sizes");
      if (header_.shape.size() == max_rank) {
        fail_in(path_,
                fmt::format("the array has more than {} axes, which is the limit", max_rank));
      }
      header_.shape.push_back(extent);
      rest_.remove_prefix(end - rest_.data());
      take("L");  // Python 2
      if (!take(",")) return expect(")");
    }
  }

  std::string_view rest_;
  const std::string& path_;
  NpyHeader header_;
};

std::string read_header_part(InputFile& file, std::size_t bytes) {
  std::string part(bytes, '\0');
  if (file.read(part.data(), bytes) < bytes) {
    fail_in(file.path(), "the file is cut short: it ends within its .npy header");
  }
  return part;
}

void check_promised_size(const NpyHeader& header, const InputFile& file) {
  auto bytes = static_cast<std::int64_t>(size_of(header.type));
  bool empty = false;
  for (const std::int64_t extent : header.shape) {
    empty = empty || extent == 0;
    if (extent != 0 && __builtin_mul_overflow(bytes, extent, &bytes)) {
      fail_in(file.path(),
              fmt::format("the header gives the shape {}, which is too large", header.shape));
    }
  }
  if (const auto held = file.remaining(); held && !empty && *held < bytes) {
    fail_in(
        file.path(),
        fmt::format(
            "the file is cut short: {} of shape {} takes {} bytes, but only {} follow the header",
            header.type, header.shape, bytes, *held));
  }
}

}  // namespace

NpyHeader read_npy_header(InputFile& file) {
  if (file.peek(npy_magic.size()) != npy_magic) {
    fail_in(file.path(), file.peek(1).empty() ? "the file is empty"
                                              : "this is not a .npy file: it lacks NumPy's mark");
  }
  const int version = static_cast<unsigned char>(read_header_part(file, 8)[6]);
  if (version < 1 || version > 3) {
    fail_in(file.path(),
            fmt::format("the .npy format has version {}; Perch reads 1 to 3", version));
  }
  const Type length_type = version == 1 ? Type::u16 : Type::u32;
  const Word length =
      load_word(read_header_part(file, size_of(length_type)).data(), length_type, 0);
  if (length > limits::npy_header_bytes) {
    fail_in(file.path(), fmt::format("the .npy header claims {} bytes; the limit is {}", length,
                                     bytes_text(limits::npy_header_bytes)));
  }
  const NpyHeader header = NpyDictionary(read_header_part(file, length), file.path()).parse();
  check_promised_size(header, file);
  return header;
}

void check_npy_type(const std::string& path, const std::string& name, Type type) {
  if (!info_of(type).npy_code.empty()) return;
  fail_in(path, fmt::format("{} is {}, which a .npy file cannot hold", quote(name), type),
          fmt::format("write f32({}), or save a .raw file.", name));
}

std::string npy_header_bytes(Type type, const Dims& shape, std::size_t least_bytes) {
  constexpr std::size_t preamble = 10;
  constexpr std::size_t alignment = 64;
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}",
                                 size_of(type) == 1 ? '|' : '<', info_of(type).npy_code, shape);
  if (preamble + text.size() < least_bytes) text.resize(least_bytes - preamble - 1, ' ');
  text.append(alignment - 1 - (preamble + text.size()) % alignment, ' ');
  text += '\n';
  return fmt::format("{}{}{}{}{}{}", npy_magic, '\1', '\0', static_cast<char>(text.size() % 256),
                     static_cast<char>(text.size() / 256), text);
}

}  // namespace perch
