#include "io/arrays/array_file.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <clocale>
#include <cmath>
#include <fstream>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "io/arrays/formats/npy_header.h"
#include "io/file/output_file.h"
#include "perch/files.hpp"
#include "tests/support/paths.h"

namespace perch {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsNan;
using Doubles = std::vector<double>;

class ArrayFile : public testing::Test {
 protected:
  ArrayFile() { std::filesystem::create_directories(folder); }
  ~ArrayFile() override { std::filesystem::remove_all(folder); }

  std::string save(const std::string& name, const std::string& bytes) const {
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return folder / name;
  }

  static std::string contents(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  Array read(const std::string& spec, Type type = Type::f64, bool normalize = false) {
    warnings.clear();
    return read_labelled(spec,
                         {type, normalize, [&](const std::string& text) { warnings += text; }})
        .values;
  }

  Doubles csv(const std::string& text, const std::string& suffix = "") {
    return read(save("t.csv", text) + suffix).to_vector<double>();
  }

  std::string refusal(const std::string& spec, Type type = Type::f64) {
    try {
      read(spec, type);
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), Error::Kind::input);
      return error.what();
    }
    return "it was read";
  }

  template <class T>
  std::string npy_of(std::vector<T> values) const {
    const std::string path = folder / "values.npy";
    write_columns(path, {{"values", view(values)}});
    return path;
  }

  const std::filesystem::path folder = testing::TempDir() + fmt::format("perch-files-{}", getpid());
  std::string warnings;
};

std::string utf16_of(const std::string& ascii, bool big_endian) {
  std::string bytes;
  for (const char letter : ascii)
    bytes += big_endian ? std::string{'\0', letter} : std::string{letter, '\0'};
  return bytes;
}

TEST_F(ArrayFile, OrdinaryCsvFilesReadAsTheCleanOne) {
  const std::string clean = "a,b\n1.5,-2\n1234.25,8\n";
  for (const std::string& text : std::vector<std::string>{
           clean,
           "a,b\n1.5,-2\n1234.25,8",
           "a,b\r\n1.5,-2\r\n1234.25,8\r\n",
           "a,b\r1.5,-2\r1234.25,8\r",
           "\xEF\xBB\xBF" + clean,
           "\xFF\xFE" + utf16_of(clean, false),
           "\xFE\xFF" + utf16_of(clean, true),
           utf16_of(clean, false),
           "a;b\n1,5;-2\n1.234,25;8\n",
           "a;b\n1,5;\u22122\n1\u00A0234,25;8\n",
           "a;b\n1,5;\u20132\n1 234,25;8\n",
           "a b\n1.5D+00 -2.D0\n1.23425D3 8\n",
           "a,b\n#NVIDIA, 2 GPUs\n1.5,-2\n# 7,7\n1234.25,8\n####\n",
           "a\tb\n1,5\t-2\n1234,25\t8\n",
           "  a     b\n  1.5  -2\n1234.25\t8 \n",
           "n a b\nx 1,5 -2\ny 1234,25 8\n",
           "a|b\n---|---\n1.5|-2\n1234.25|8\n",
           "a,\tb\n1.5,\t-2\n1234.25,\t8\n",
           "\"a\", \"b\"\n\"1.5\", \"-2\"\n\"1,234.25\", \"+8\"\n",
           "a,b\n\"1,5\",-2\n\"1234,25\",8\n",
           "sep=;\nA ;B\n15e-1;-2.0\n1234.25;8\n",
           "Bench run 7\n\n" + clean,
           "Report,,\n,,\na,b,\n1.5,-2,\n1234.25,8,\n,,\n",
           "Rate,100\nGain,2\n\n" + clean,
           "Rate,100\n\nid,a,b\nx,1.5,-2\ny,1234.25,8\n",
           "in,out\n" + clean,
           "a,b\nmV,[deg C]\n1.5,-2\n1234.25,8\n",
           "# made today\na,b\n\n1.5,-2 # odd\n# a note\n  \n\"\"\n1234.25,8\n",
           "# a b\n1.5 -2\n1234.25 8\n",
           "when,b,note,a\n2024-01-02 10:00,-2,\"x, \"\"y\"\"\nz\",1.5\n2024-01-03 11:00,8,5\" "
           "nail,1234.25\n",
           "a,b,note\n1.5,-2,caf\xE9; 5 \xB0\n1234.25,8,\n",
       }) {
    SCOPED_TRACE(text);
    EXPECT_THAT(csv(text, ":a,b"), ElementsAre(1.5, -2, 1234.25, 8));
    EXPECT_THAT(warnings, IsEmpty());
  }
}

TEST_F(ArrayFile, CsvColumnsArePickedByNamePatternOrPosition) {
  const std::string path = save("a:b.CSV", "time,ch0,ch1,t \xB0 [C]\n10:00,1,2,3\n10:01,4,5,6\n");
  EXPECT_EQ(read(path + ":ch1").shape(), Dims{2});
  EXPECT_EQ(read(path + ":ch1*").shape(), (Dims{2, 1}));
  EXPECT_THAT(read(path + ":ch*").to_vector<double>(), ElementsAre(1, 2, 4, 5));
  EXPECT_THAT(read(path + ":#3,CH0").to_vector<double>(), ElementsAre(2, 1, 5, 4));
  EXPECT_THAT(read(path + ":t ° [C]").to_vector<double>(), ElementsAre(3, 6));
  EXPECT_THAT(csv("Spot Move,b\n1,2\n", ":spot_move"), ElementsAre(1));
  EXPECT_THAT(read_labelled(path + ":ch?").labels, ElementsAre("ch0", "ch1"));
  EXPECT_EQ(read(path).shape(), (Dims{2, 3}));
  EXPECT_THAT(warnings, HasSubstr("left out: \"time\""));
  EXPECT_THAT(refusal(path + ":hc0"), HasSubstr("did you mean \"ch0\""));
  EXPECT_THAT(refusal(path + ":time"), HasSubstr("a:b.CSV:2:1"));
  EXPECT_THAT(refusal(save("t.csv", "a,a\n1,2\n") + ":a"), HasSubstr("#1 or #2"));
}

TEST_F(ArrayFile, CsvWithoutNames) {
  EXPECT_EQ(read(save("t.csv", "1,2\n3,4\n5,6\n")).shape(), (Dims{3, 2}));
  EXPECT_EQ(read(save("t.csv", "1,2,3\n")).shape(), Dims{3});
  EXPECT_EQ(read_table(save("t.txt", "0.25\n0.75\n")).values.type(), Type::f32);
  EXPECT_THAT(csv(",0,1\n0,5,6\n1,7,8\n", ":1"), ElementsAre(6, 8));
  EXPECT_THAT(csv("nm,400,500\n1,5,6\n2,7,8\n", ":500"), ElementsAre(6, 8));
  EXPECT_THAT(csv("Report\n\"\"\nvolts\n1\n2\n"), ElementsAre(1, 2));
}

TEST_F(ArrayFile, DoubtfulCsvNamesTheSettingThatSettlesIt) {
  struct Case {
    std::string text, setting;
    Doubles values;
  };
  for (const auto& [text, setting, values] : std::vector<Case>{
           {"a;b\n1,234;5\n", ":decimal=comma", {1.234, 5}},
           {"a;b\n1,234;5\n", ":decimal=point", {1234, 5}},
           {"0,05\n1,5\n", ":decimal=comma", {0.05, 1.5}},
           {"0,05\n1,5\n", ":delimiter=comma", {0, 5, 1, 5}},
           {"-0,5\n1,5\n", ":decimal=comma", {-0.5, 1.5}},
           {"1 234,5\n12 000\n", ":delimiter=semicolon", {1234.5, 12000}},
           {"1 234\n12 000\n", ":delimiter=space", {1, 234, 12, 0}},
           {"nm,400\n1,2\n3,4\n", ":header=yes", {1, 2, 3, 4}},
           {"x,y,z\n1,2\n3,4\n", ":skip=1", {1, 2, 3, 4}},
           {"a,b\n1,2\n3,4\nMean,3\n", ":footer=1", {1, 2, 3, 4}},
       }) {
    SCOPED_TRACE(text);
    EXPECT_THAT(refusal(save("t.csv", text)), HasSubstr(setting));
    EXPECT_EQ(csv(text, setting), values);
  }
}

TEST_F(ArrayFile, CsvGuessesComeWithAWarning) {
  EXPECT_THAT(csv("volts\n1,5\n2\n"), ElementsAre(1.5, 2));
  EXPECT_THAT(warnings, HasSubstr("decimal comma"));
  EXPECT_THAT(csv("n,v\nx,1\ny,2\nTotal,3\n", ":v"), ElementsAre(1, 2));
  EXPECT_THAT(warnings, HasSubstr("t.csv:4: a row of totals"));
  EXPECT_THAT(csv("Bench run\nvolts\n1\n2\n"), ElementsAre(1, 2));
  EXPECT_THAT(warnings, HasSubstr("line 2, \"volts\", is taken as a header"));
  EXPECT_THAT(csv("a\n1\n\n3\n"), ElementsAre(1, 3));
  EXPECT_THAT(warnings, HasSubstr("t.csv:4: the empty row above"));
  EXPECT_THAT(csv("a,b\n-,-\n1,2\n"), ElementsAre(1, 2));
  EXPECT_THAT(warnings, HasSubstr("units"));
  EXPECT_THAT(csv("a,b\n1,2\n#3,4\n5,6\n"), ElementsAre(1, 2, 5, 6));
  EXPECT_THAT(warnings, HasSubstr("comment"));
  EXPECT_THAT(csv("a,b\n1,\n#N/A,4\n"), ElementsAre(1, IsNan(), IsNan(), 4));
  EXPECT_THAT(warnings, HasSubstr("t.csv:2: an empty cell is read as NaN"));
  EXPECT_THAT(csv("a\n1e999\n-1e-999\n"), ElementsAre(INFINITY, 0));
  EXPECT_THAT(warnings, HasSubstr("too large"));
}

TEST_F(ArrayFile, NoRowIsLostOrGainedInSilence) {
  struct Case {
    std::string text, suffix;
    Doubles values;
    std::string warning;
  };
  for (const auto& [text, suffix, values, warning] : std::vector<Case>{
           {"n,v\n#1,1\nb,2\n", ":v", {2}, "t.csv:2: a row is skipped as a comment"},
           {"n,v\na,1\n#2,2\n", ":v", {1}, "t.csv:3: a row is skipped"},
           {"n,v\na,1\n% change,2\n# note\nc,3\n", ":v", {1, 3}, "t.csv:3: a row is skipped"},
           {"n,v\na,1\n//host,2\nc,3\n", ":v", {1, 3}, "t.csv:3: a row is skipped"},
           {"v\n1\n#####\n3\n", "", {1, 3}, "t.csv:3: a row is skipped"},
           {"a,b\nOL,OL\n1,2\n", "", {1, 2}, "is taken as a header"},
           {"n;v\na;1\nGesamtergebnis;1\n", ":v", {1}, "a row of totals is left out"},
           {"n;v\na;1\nTotal général;1\n", ":v", {1}, "a row of totals is left out"},
           {"n,v\na,1\nTotal,2\nAverage,3\n",
            ":v",
            {1, 2, 3},
            "t.csv:3: a row that looks like a summary"},
           {"n,v\na,1\nb,2\n,3\n", ":v", {1, 2, 3}, "t.csv:4: a row that looks like a summary"},
           {"0,1,2\n0.5,3,4\n", "", {0, 1, 2, 0.5, 3, 4}, "may name the columns"},
           {"2023,2024\n0.5,3\n", "", {2023, 2024, 0.5, 3}, "may name the columns"},
           {"0\n0.5\n2.0\n", "", {0, 0.5, 2}, "may name the columns"},
           {"v\n12.500\n999\n", "", {12.5, 999}, "may mark decimals or thousands"},
           {"t;v\n0.5;21,503\n1.5;22,125\n", ":v", {21503, 22125}, "is read as thousands"},
           {"\"a,b\"\n\"1,2\"\n", "", {1.2}, "one column with decimal commas"},
           {"a b\n1 2 3\n4 5 6\n", ":b:header=1", {2, 5}, "only the first 2 of 3"},
           {"t\n9007199254740993\n", "", {0x1p53}, "t.csv:2: a whole number is rounded"},
       }) {
    SCOPED_TRACE(text);
    EXPECT_EQ(csv(text, suffix), values);
    EXPECT_THAT(warnings, HasSubstr(warning));
  }
}

TEST_F(ArrayFile, WhatOnlyResemblesThoseGetsNoWarning) {
  for (const auto& [text, values] : std::vector<std::pair<std::string, Doubles>>{
           {"0\n0.5\n1\n", {0, 0.5, 1}},
           {"#####\n# Run 7\n#####\n1.5\n#\n2\n", {1.5, 2}},
           {"0,1\n0.5,0.75\n", {0, 1, 0.5, 0.75}},
           {"1,2,3\n4,5,6\n", {1, 2, 3, 4, 5, 6}},
           {"1 100\n2 200\n", {1, 100, 2, 200}},
           {"1 234,5\n2 345,5\n", {1, 234.5, 2, 345.5}},
           {"v\n12.500\n9.000\n", {12.5, 9}},
           {"a;b\n0,5;1.234\n1,5;999\n", {0.5, 1234, 1.5, 999}},
           {"a,b\n0.5,\"1,234\"\n", {0.5, 1234}},
           {"v\n12.125\n9\n", {12.125, 9}},
           {"v\n9007199254740992\n", {0x1p53}},
           {"v\nWAHR\nFAUX\n-\u221E\n", {1, 0, -HUGE_VAL}},
       }) {
    EXPECT_EQ(csv(text), values) << text;
    EXPECT_THAT(warnings, IsEmpty()) << text;
  }
}

TEST_F(ArrayFile, AHeaderMayHaveMoreNamesThanItsRowsHaveCells) {
  const std::string labview = "Writer\t2\n***End***\nX\tVolts\tComment\n0,0\t1,5\n0,1\t2,5\n";
  EXPECT_THAT(csv(labview, ":Volts"), ElementsAre(1.5, 2.5));
  EXPECT_THAT(csv(labview, ":Volts:skip=2:header=1"), ElementsAre(1.5, 2.5));
}

TEST_F(ArrayFile, ColumnsMayDifferInTheirDecimalMarks) {
  EXPECT_THAT(csv("t;v\n0.5;21,503\n", ":v:decimal=comma"), ElementsAre(21.503));
  EXPECT_THAT(csv("t;v\n0.5;21,503\n", ":t"), ElementsAre(0.5));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(ArrayFile, ADecimalCommaFarDownIsStillFound) {
  std::string text = "a;b\n";
  for (int row = 0; row < 600; ++row) text += "1;2\n";
  const Doubles values = csv(text + "1.234;2\n3;0,5\n");
  EXPECT_THAT(Doubles(values.end() - 4, values.end()), ElementsAre(1234, 2, 3, 0.5));
}

TEST_F(ArrayFile, ManyDecimalCommasDoNotOutvoteTheSemicolons) {
  std::string text = "a;b;c;d;e;f;g;h\n";
  for (int row = 0; row < 400; ++row) text += "0,5;1,5;2,5;3,5;4,5;5,5;6,5;7,5\n";
  EXPECT_EQ(csv(text, ":h"), Doubles(400, 7.5));
}

TEST_F(ArrayFile, BadCsvIsRefusedAtItsPlace) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "t.csv: error: the file is empty"},
           {"a,b\n1,2\n3\n", "t.csv:3:1: error: the table has 2 columns"},
           {"a,b\n1,2\n3,4,5\n6,7\n", "t.csv:3:1"},
           {"a,b\n1,5,2,5\n3,5,4,5\n", "need quotes"},
           {"a,b\n1,oops\n3,4\n", "t.csv:2:3: error: \"oops\" in column \"b\" is not a number"},
           {"a\n1\noops\n3\n", "t.csv:3:1"},
           {"a\noops\n2\n3\n", "t.csv:2:1"},
           {"a\nabout 1\n2\n3\n", "t.csv:2:1"},
           {"1.5V\n2\n3\n", "t.csv:1:1"},
           {"a,b\n1,2\n#DIV/0!,4\n5,6\n", "t.csv:3:1"},
           {"a\n1\n#ZAHL!\n2\n", "t.csv:3:1"},
           {"a\n1\n#\u00A1DIV/0!\n2\n", "t.csv:3:1"},
           {"a\n1\n(2)\n3\n", "write plain numbers"},
           {"a,b\n1,2\na,b\n3,4\n", "t.csv:3:1"},
           {"a;b\n1.5;2\n1,5;4\n", "decimal mark is a point"},
           {"a,b\n1,2\n3,\"4\n5,6\n", "not closed"},
           {"II*\0"s, "a TIFF image"},
           {"BM:\4\0\0\0\0\0\0"s, "a BMP image"},
           {"PK\3\4", "zip archive"},
           {"\1\2\3\4\5\6\7", "not a text file"},
       }) {
    EXPECT_THAT(refusal(save("t.csv", text)), HasSubstr(message)) << text;
  }
  EXPECT_THAT(refusal(save("t.csv", "1\n") + ":decimal=coma"), HasSubstr("did you mean \"comma\""));
}

TEST_F(ArrayFile, CsvIntegersAreExact) {
  const std::string path =
      save("t.csv", "a\n18446744073709551615\n9007199254740993.0\n1.2e3\nTRUE\n");
  EXPECT_THAT(read(path, Type::u64).to_vector<std::uint64_t>(),
              ElementsAre(UINT64_MAX, 9007199254740993U, 1200, 1));
  for (const std::string cell : {"256", "-1", "1.5", "nan", "1e30"}) {
    EXPECT_THAT(refusal(save("t.csv", "a\n1\n" + cell), Type::u8), HasSubstr("does not fit"));
  }
  EXPECT_THAT(refusal(save("t.csv", "a,b\n1,\n2,3\n"), Type::i32), HasSubstr("t.csv:2:3"));
  EXPECT_THAT(refusal(save("t.csv", "a;b\n1.000;2\n"), Type::i32), HasSubstr("or thousands"));
}

TEST_F(ArrayFile, TheLocaleChangesNothing) {
  const std::string before = std::setlocale(LC_ALL, nullptr);
  const std::string compile =
      fmt::format("localedef -i de_DE -f ISO-8859-1 '{}/comma'", folder.string());
  if (std::system(compile.c_str()) != 0) GTEST_SKIP() << "localedef cannot make a German locale";
  setenv("LOCPATH", folder.c_str(), 1);
  ASSERT_NE(std::setlocale(LC_ALL, "comma"), nullptr);
  unsetenv("LOCPATH");
  ASSERT_STREQ(std::localeconv()->decimal_point, ",");
  const std::string path = folder / "out.csv";
  write_columns(path, {{"v", read(save("t.csv", "0.25\n0.75\n")).view()}});
  std::setlocale(LC_ALL, before.c_str());
  EXPECT_EQ(contents(path), "v\n0.25\n0.75\n");
}

TEST_F(ArrayFile, CsvHeadersStayText) {
  const FileSpec spec = parse_output_spec((folder / "out.csv").string());
  const float values[] = {0.1F, 1e-7F, 100000, NAN};
  OutputFile file(spec.path);
  write_arrays(file, spec,
               {{.name = "=1+1", .text = {"a,\"b\"", "-1"}},
                {"y", Array::copy_of(view(values, {2, 2})), {"left", ""}}});
  file.commit();
  EXPECT_EQ(contents(spec.path), "'=1+1,y_left,y_1\n\"a,\"\"b\"\"\",0.1,1e-07\n-1,100000,nan\n");
}

TEST_F(ArrayFile, AnotherTypeIsConvertedWhereBothAreFloatsOrEveryValueFits) {
  EXPECT_THAT(read(npy_of<double>({0.1}), Type::f32).to_vector<float>(), ElementsAre(0.1F));
  EXPECT_THAT(read(npy_of<double>({2049}), Type::f16).to_vector<float>(), ElementsAre(2048));
  EXPECT_THAT(read(npy_of<float>({-128, 127}), Type::i8).to_vector<int>(), ElementsAre(-128, 127));
  EXPECT_THAT(read(npy_of<long>({0, 255}), Type::u8).to_vector<int>(), ElementsAre(0, 255));
  EXPECT_THAT(refusal(npy_of<long>({0, 256}), Type::u8), HasSubstr("256 at (1,) does not fit"));
  EXPECT_THAT(refusal(npy_of<int>({-1}), Type::u32), HasSubstr("does not fit"));
  EXPECT_THAT(refusal(npy_of<int>({2}), Type::boolean), HasSubstr("does not fit"));
  EXPECT_THAT(refusal(npy_of<int>({16777217}), Type::f32), HasSubstr("does not fit"));
  EXPECT_THAT(refusal(npy_of<long>({INT64_MAX}), Type::f64), HasSubstr("does not fit"));
  for (const double value : {0.5, 0x1p63, std::nan("")}) {
    EXPECT_THAT(refusal(npy_of<double>({value}), Type::i64), HasSubstr("does not fit"));
  }
  read(npy_of<double>({1e300}), Type::f32);
  EXPECT_THAT(warnings, HasSubstr("infinite"));
  EXPECT_THAT(read(npy_of<short>({-32768, 32767}), Type::f32, true).to_vector<float>(),
              ElementsAre(0, 1));
}

TEST_F(ArrayFile, NpyHeadersThatPromiseTooMuchAreRefused) {
  const std::string whole = contents(npy_of<float>({1, 2, 3}));
  const std::int64_t huge = std::int64_t{1} << 32;
  for (const std::string& bytes :
       {whole.substr(0, whole.size() - 4), whole.substr(0, 20),
        npy_header_bytes(Type::f32, {huge, huge}), npy_header_bytes(Type::f32, {huge}),
        "\x93NUMPY\2\0\xFF\xFF\xFF\xFF"s, "a,b\n"s, ""s}) {
    EXPECT_THAT(refusal(save("t.npy", bytes)), HasSubstr("t.npy: error: "));
  }
}

TEST_F(ArrayFile, ATablePastTheLimitIsRefusedByItsHeader) {
  const std::string header = npy_header_bytes(Type::u8, {limits::table_entries + 1});
  const std::string path = save("t.npy", header);
  std::filesystem::resize_file(path, header.size() + limits::table_entries + 1);
  EXPECT_THAT([&] { (void)read_table(path); },
              testing::ThrowsMessage<Error>(HasSubstr("a table can have at most")));
}

TEST_F(ArrayFile, ImagesKeepTheirDepthUnlessNormalized) {
  const std::uint16_t grey[] = {1, 256, 65535};
  const std::string path = folder / "grey.PNG";
  write_array(path, view(grey, {1, 3}));
  EXPECT_THAT(read(path, Type::u16).to_vector<int>(), ElementsAre(1, 256, 65535));
  EXPECT_THAT(read(path, Type::f64, true).to_vector<double>(),
              ElementsAre(1 / 65535.0, 256 / 65535.0, 1));
  EXPECT_THAT(refusal(path, Type::u8), HasSubstr("normalize = true"));
  EXPECT_THAT(refusal(path, Type::f32), HasSubstr("normalize = true"));
  const std::string bytes = contents(path);
  for (std::size_t length = 0; length < bytes.size(); ++length) {
    EXPECT_THAT(refusal(save("t.png", bytes.substr(0, length)), Type::u16),
                HasSubstr("t.png: error"));
  }
}

TEST_F(ArrayFile, CubesAreIndexedByRedFirstAndBringTheirDomains) {
  const std::string rows = "0 0 0\n1 0 0\n0 1 0\n1 1 0\n0 0 1\n1 0 1\n0 1 1\n1 1 1\n";
  const auto part = [&](const std::string& text, const std::string& name) {
    return read_table(save("t.cube", text)).companions.at(name).to_vector<double>();
  };
  const Array identity =
      read(save("t.cube", "TITLE \"#1\"\nBMD_TITLE Film\nlut_3d_size 2\n" + rows));
  EXPECT_THAT(identity.to_vector<int>(),
              ElementsAre(0, 0, 0, 0, 0, 1, 0, 1, 0, 0, 1, 1, 1, 0, 0, 1, 0, 1, 1, 1, 0, 1, 1, 1));
  write_array(folder / "out.cube", identity.view());
  EXPECT_EQ(contents(folder / "out.cube"), "LUT_3D_SIZE 2\n" + rows);

  EXPECT_THAT(part("LUT_3D_SIZE 2\nDOMAIN_MAX 2 4 8\n" + rows, "domain"),
              ElementsAre(0, 0, 0, 2, 4, 8));
  for (const std::string keyword : {"LUT_3D_INPUT_RANGE", "LUT_1D_INPUT_RANGE"}) {
    EXPECT_THAT(part(keyword + " 0 4\nLUT_3D_SIZE 2\n" + rows, "domain"),
                ElementsAre(0, 0, 0, 4, 4, 4));
  }
  const std::string shaped =
      "LUT_1D_SIZE 2\nLUT_1D_INPUT_RANGE -1 3\nLUT_3D_SIZE 2\n.5 .5 .5\n1 1 1\n" + rows;
  EXPECT_THAT(part(shaped, "shaper"), ElementsAre(0.5, 0.5, 0.5, 1, 1, 1));
  EXPECT_THAT(part(shaped, "shaper_domain"), ElementsAre(-1, -1, -1, 3, 3, 3));
  EXPECT_THAT(part(shaped, "domain"), ElementsAre(0, 0, 0, 1, 1, 1));
}

TEST_F(ArrayFile, BadCubesAreRefused) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"0 0 0\n", "must come before"},
           {"LUT_3D_SIZE 256\n0 0 0\n", "cut short"},
           {"LUT_3D_SIZE 100000\n", "from 2 to 256"},
           {"LUT_2D_SIZE 2\n", "t.cube:1:1"},
           {"LUT_1D_SIZE 2\n0 0 0\n1 1\n", "t.cube:3:1"},
           {"LUT_1D_SIZE 2\n0 0 0\n1 nan 1\n", "t.cube:3:3"},
           {"LUT_1D_SIZE 2\n0 0 0\n1 1 1\n2 2 2\n", "t.cube:4:1"},
           {"LUT_1D_SIZE 2\nDOMAIN_MIN 0 1 0\n0 0 0\n1 1 1\n", "is empty"},
       }) {
    EXPECT_THAT(refusal(save("t.cube", text)), HasSubstr(message)) << text;
  }
}

TEST_F(ArrayFile, AnOutputReplacesItsFileOnlyWhenCommitted) {
  namespace fs = std::filesystem;
  const std::string path = save("out.csv", "old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("out.csv", folder / "link.csv");
  OutputFile(path).write("dropped");
  OutputFile file(folder / "link.csv");
  file.write("new");
  EXPECT_EQ(contents(path), "old");
  file.commit();
  EXPECT_EQ(contents(path), "new");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 2);
  EXPECT_THROW(OutputFile(folder / "missing/out.csv"), Error);
}

}  // namespace
}  // namespace perch
