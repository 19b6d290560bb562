#pragma once
#include <memory>
#include <string>
#include <vector>

#include "io/arrays/frame_writer.h"
#include "io/file/output_file.h"
#include "runtime/files/input_files.h"
#include "runtime/files/text_keys.h"
#include "runtime/streaming/pass/elements.h"

namespace perch {
struct ChunkPlan;
struct CutPort;
}  // namespace perch

namespace perch::files {

// The files that a job writes. None is touched before `commit`.
class OutputFiles {
 public:
  // Checks each name, and that each file can be made. Besides an output, a name may be that of an
  // input, or of a column in an input's CSV file, which then passes through as text.
  OutputFiles(const Pipeline& pipeline, const std::vector<InputSource>& sources,
              std::span<const NamedFile> outputs);

  [[nodiscard]] bool holds(const std::string& name) const;
  [[nodiscard]] bool copies_text() const;
  [[nodiscard]] bool has_image() const;

  // A CSV file then takes that input as text.
  void add_keys(TextKeys keys) { keys_.push_back(std::move(keys)); }
  [[nodiscard]] std::span<TextKeys> keys() { return keys_; }
  // See `settle_sample_rate`.
  void settle_sample_rates(int input_rate, const std::function<void(const std::string&)>& warn);

  // Whether the output follows another into one pipe or device, and so cannot be streamed.
  [[nodiscard]] bool waits(const std::string& name) const;
  // Whether every file that takes this output, which is cut, can take it a chunk at a time.
  [[nodiscard]] bool can_stream(const std::string& name, const ChunkPlan& chunks,
                                const Ranks& ranks) const;
  // A writer for each output. Those that are cut and not `kept` go to their files.
  [[nodiscard]] std::vector<streaming::ElementWriter> start_streams(
      const ChunkPlan& chunks, const std::vector<bool>& kept, const Ranks& ranks,
      const std::vector<NamedArray>& inputs);
  void end_streams(const ChunkPlan& chunks, std::int64_t rows);

  // Writes the files that were not streamed.
  void write(const Results& results, const std::vector<NamedArray>& inputs,
             const std::function<void(const std::string&)>& warn);
  // Every rank calls it, and the first replaces the files.
  void commit(const Ranks& ranks = {});

 private:
  struct Destination {
    FileSpec spec;
    std::vector<NamedArray> arrays;  // until `write`, only their names and any text
    // One of these two is set. The datasets of an HDF5 file share it.
    std::shared_ptr<OutputFile> file;
    std::unique_ptr<FrameWriter> frames;
    std::int64_t frame_count = 0;
    // Takes the elements until an open end gives the shape that a module needs. Never committed.
    std::unique_ptr<OutputFile> spool;
    bool streamed = false;
    bool waits = false;  // for an earlier destination on the same pipe or device

    [[nodiscard]] bool holds(const std::string& name) const;
  };

  void add(FileSpec spec, std::vector<NamedArray> arrays);
  static std::vector<std::string> labels_for(const Array& result,
                                             const std::vector<NamedArray>& inputs);
  static streaming::ElementWriter binary_writer(Destination& to, const CutPort& result,
                                                bool open_ended, const Ranks& ranks);
  static streaming::ElementWriter module_writer(Destination& to, const CutPort& result,
                                                bool open_ended, const Ranks& ranks);
  static streaming::ElementWriter frame_writer(Destination& to, const CutPort& result);
  static streaming::ElementWriter column_writer(Destination& to, NamedArray& column,
                                                const CutPort& result,
                                                const std::vector<NamedArray>& inputs);

  std::vector<Destination> destinations_;
  std::vector<TextKeys> keys_;
};

// What can be checked with no input at hand: the file's format and, unless there are several, which
// may be columns of an input's file, the name.
void check_output(const Pipeline& pipeline, const std::vector<InputSource>& sources,
                  const NamedFile& output, const std::function<void(const std::string&)>& warn);

}  // namespace perch::files
