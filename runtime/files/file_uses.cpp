#include "runtime/files/file_uses.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <tuple>

#include "core/base/text.h"
#include "io/file/file_error.h"
#include "io/file/file_pattern.h"
#include "io/file/output_file.h"

namespace perch::files {
namespace {

struct FileStatus {
  FileIdentity identity;
  mode_t mode = S_IFREG;
};

// Nothing for /dev/null.
std::optional<FileStatus> status_of(const std::string& path, bool writes) {
  struct stat found {};
  const bool exists = (path == "-" ? ::fstat(writes ? STDOUT_FILENO : STDIN_FILENO, &found)
                                   : ::stat(path.c_str(), &found)) == 0;
  // A descriptor that is free now could be one of the run's own files later.
  if ((!exists || S_ISDIR(found.st_mode)) && (is_device_or_pipe(path) || path == "/dev/stdin")) {
    fail_in(path, "cannot open the file: its descriptor is closed");
  }
  if (exists) {
    struct stat null {};
    if (S_ISCHR(found.st_mode) && ::stat("/dev/null", &null) == 0 &&
        found.st_rdev == null.st_rdev) {
      return std::nullopt;
    }
    return FileStatus{{found.st_dev, found.st_ino}, found.st_mode};
  }
  std::filesystem::path known = without_links(path);
  std::string rest;
  for (; ::stat(known.c_str(), &found) != 0 && known != "/"; known = known.parent_path()) {
    rest.insert(0, "/" + known.filename().string());
  }
  return FileStatus{{found.st_dev, found.st_ino, rest}};
}

// Nothing if the name is wrong, which its own job reports.
std::optional<FileSpec> spec_in(const std::string& spec) {
  try {
    return spec.empty() ? std::nullopt : std::optional(parse_file_spec(spec));
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string names_text(const std::string& first, const std::string& second) {
  if (first == second) return quote(first);
  return fmt::format("{} (the same file as {})", quote(first), quote(second));
}

}  // namespace

std::string FileUses::Use::text() const {
  return batch_file.empty() ? role : fmt::format("{} for {}", role, quote(batch_file));
}

void FileUses::add(const std::string& path, bool writes, const std::string& batch_file,
                   std::string role, bool is_dataset) {
  const std::optional<FileStatus> status = status_of(path, writes);
  if (!status) return;
  const mode_t mode = status->mode;
  const bool is_consumed = path == "-" || S_ISFIFO(mode) || S_ISSOCK(mode);
  const Access access = writes ? (is_device_or_pipe(path) ? Access::append : Access::replace)
                               : (is_consumed ? Access::read_once : Access::read);
  uses_.push_back({status->identity, S_ISCHR(mode) || S_ISSOCK(mode), access, path, batch_file,
                   std::move(role), is_dataset});
}

// The jobs of a batch may all read one stack, so its frames belong to none of them.
void FileUses::add_frames(const std::string& pattern, const std::string& role) {
  if (!stacks_.insert(pattern).second) return;
  for (const std::string& frame : frame_files(pattern)) add(frame, false, "", role);
}

void FileUses::add_job(const std::string& batch_file, std::span<const InputSource> sources,
                       std::span<const NamedFile> outputs) {
  for (const InputSource& source : sources) {
    const std::optional<FileSpec> spec = spec_in(source.spec);
    const std::string role = "the input " + quote(source.input.name);
    if (spec)
      spec->is_stack ? add_frames(spec->path, role) : add(spec->path, false, batch_file, role);
  }
  for (const NamedFile& output : outputs) {
    if (const auto spec = spec_in(output.file)) {
      add(spec->path, true, batch_file, "the output " + quote(output.name),
          spec->format == FileFormat::hdf5 && !spec->is_stack);
    }
  }
}

void FileUses::add_pipeline(const Graph& graph) {
  for (const std::string& file : graph.files) add(file, false, "", "the pipeline");
  for (const Parameter& table : graph.parameters) {
    if (!table.file.empty()) add_frames(table.file, "the table " + quote(table.name));
  }
}

void FileUses::check_file(std::span<const Use> uses) {
  const Use* writer = nullptr;
  const Use* consumer = nullptr;
  for (const Use& use : uses) {
    if (use.access == Access::read_once && consumer != nullptr) {
      fail(fmt::format("{} and {} would both be read from {}, which can be read only once",
                       consumer->text(), use.text(), names_text(consumer->path, use.path)),
           "save it to a file first.");
    }
    if (use.access == Access::read_once) consumer = &use;
    if (use.writes() && writer == nullptr) writer = &use;
  }
  if (writer == nullptr) return;
  for (const Use& use : uses) {
    if (&use == writer || (use.two_way && !use.writes())) continue;
    const bool same_job = use.batch_file == writer->batch_file;
    const std::string file = names_text(writer->path, use.path);
    if (!use.writes()) {
      if (same_job && writer->access == Access::replace) continue;
      fail(fmt::format("{} would be written to {}, which is read as {}", writer->text(), file,
                       use.text()),
           "write the results under other names, or to another folder.");
    }
    if (same_job && use.is_dataset && writer->is_dataset) continue;
    if (use.access == Access::append && writer->access == Access::append) {
      jobs_share_a_stream_ = jobs_share_a_stream_ || !same_job;
    } else if (same_job) {
      fail(fmt::format("{} is named twice, by {} and by {}", file, writer->role, use.text()),
           "to put several results in one CSV file, join their names with commas.");
    } else {
      fail(fmt::format("{} and {} would both be written to {}", writer->text(), use.text(), file),
           "{name} stands for an input file's name, without its folder and extension.");
    }
  }
}

void FileUses::check() {
  const auto key = [](const Use& use) {
    return std::tie(use.identity.device, use.identity.inode, use.identity.rest);
  };
  const auto precedes = [&](const Use& a, const Use& b) { return key(a) < key(b); };
  std::stable_sort(uses_.begin(), uses_.end(), precedes);
  for (auto first = uses_.begin(); first != uses_.end();) {
    const auto end = std::upper_bound(first, uses_.end(), *first, precedes);
    check_file({first, end});
    first = end;
  }
}

bool is_same_destination(const std::string& first, const std::string& second) {
  const std::optional<FileStatus> a = status_of(first, true);
  const std::optional<FileStatus> b = status_of(second, true);
  return a && b && a->identity == b->identity;
}

bool takes_standard_output(std::span<const NamedFile> outputs) {
  struct stat open {};
  const bool is_open = ::fstat(STDOUT_FILENO, &open) == 0 && !S_ISDIR(open.st_mode);
  return std::any_of(outputs.begin(), outputs.end(), [&](const NamedFile& output) {
    const std::optional<FileSpec> spec = spec_in(output.file);
    return spec &&
           (is_standard_output(spec->path) || (is_open && is_same_destination(spec->path, "-")));
  });
}

}  // namespace perch::files
