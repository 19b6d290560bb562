// WAV files, through libsndfile.
#include <sndfile.h>

#include <cstring>

#include "io/modules/cursor.h"
#include "io/modules/module.h"

namespace perch::modules {
namespace {

struct SampleFormat {
  int subtype;
  Type type;
  int bytes;  // in the file; 0 if that varies
};

// An array is written in the first one of its type.
constexpr SampleFormat sample_formats[] = {
    {SF_FORMAT_PCM_U8, Type::u8, 1},     {SF_FORMAT_PCM_16, Type::i16, 2},
    {SF_FORMAT_PCM_32, Type::i32, 4},    {SF_FORMAT_FLOAT, Type::f32, 4},
    {SF_FORMAT_DOUBLE, Type::f64, 8},    {SF_FORMAT_PCM_24, Type::i32, 3},
    {SF_FORMAT_ULAW, Type::i16, 1},      {SF_FORMAT_ALAW, Type::i16, 1},
    {SF_FORMAT_IMA_ADPCM, Type::i16, 0}, {SF_FORMAT_MS_ADPCM, Type::i16, 0}};

template <class Value>
const SampleFormat* format_with(Value SampleFormat::*member, Value value) {
  for (const SampleFormat& format : sample_formats) {
    if (format.*member == value) return &format;
  }
  return nullptr;
}

Cursor& cursor_of(void* data) { return *static_cast<Cursor*>(data); }

using Sound = std::unique_ptr<SNDFILE, int (*)(SNDFILE*)>;

Sound open_sound(Cursor& cursor, int mode, SF_INFO& info) {
  SF_VIRTUAL_IO calls{
      [](void* data) { return cursor_of(data).size; },
      [](sf_count_t offset, int whence, void* data) {
        return cursor_of(data).seek(offset, whence);
      },
      [](void* into, sf_count_t bytes, void* data) { return cursor_of(data).read(into, bytes); },
      [](const void* from, sf_count_t bytes, void* data) {
        return cursor_of(data).write(from, bytes);
      },
      [](void* data) { return cursor_of(data).position; }};
  return {sf_open_virtual(&calls, mode, &info, &cursor), sf_close};
}

class WavReader final : public Reader {
 public:
  explicit WavReader(const File& file)
      : cursor_(file.descriptor), sound_(open_sound(cursor_, SFM_READ, info_)) {
    if (!sound_) fail(sf_strerror(nullptr));
    const SampleFormat* format =
        format_with<int>(&SampleFormat::subtype, info_.format & SF_FORMAT_SUBMASK);
    if (format == nullptr) {
      throw Failure{"the WAV file's compression is not supported", "save it as PCM."};
    }
    type = format->type;
    shape = {info_.frames};
    if (info_.channels > 1) shape.push_back(info_.channels);
    sample_rate = info_.samplerate;
    granule = info_.channels;
    check_length(format->bytes * info_.channels);
    check_size(type, shape, static_cast<double>(cursor_.size));
  }

  void read(std::int64_t first, std::int64_t count, void* into) override {
    const std::int64_t skipped = first % granule;
    const std::int64_t frames = (skipped + count + granule - 1) / granule;
    if (frames * granule == count) return read_frames(first / granule, frames, into);
    std::vector<char> whole(frames * granule * size_of(type));
    read_frames(first / granule, frames, whole.data());
    std::memcpy(into, &whole[skipped * size_of(type)], count * size_of(type));
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw Failure{"the WAV file is damaged: " + cause, "", cursor_.error};
  }

  // Zero if there is no such chunk.
  SF_CHUNK_INFO chunk(const char* name, void* start = nullptr, unsigned bytes = 0) const {
    SF_CHUNK_INFO info{.id_size = 4};
    std::memcpy(info.id, name, info.id_size);
    const SF_CHUNK_ITERATOR* found = sf_get_chunk_iterator(sound_.get(), &info);
    if (found == nullptr) return {};
    info.data = start;
    info.datalen = bytes;
    start != nullptr ? sf_get_chunk_data(found, &info) : sf_get_chunk_size(found, &info);
    return info;
  }

  // libsndfile would give what is left of a file that was cut short.
  void check_length(std::int64_t frame_bytes) {
    std::uint64_t promised = chunk("data").datalen;
    if ((info_.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_RF64) {
      std::uint64_t sizes[2] = {};
      chunk("ds64", sizes, sizeof sizes);
      promised = sizes[1];
    } else if (promised == UINT32_MAX || (promised >= 0x7FFF0000 && promised <= 0x80000000)) {
      return;  // what ffmpeg, sox and arecord put in a pipe, where they cannot know the length
    }
    if ((info_.format & SF_FORMAT_TYPEMASK) != SF_FORMAT_RF64) check_end();
    const std::uint64_t held = frame_bytes > 0 ? info_.frames * frame_bytes : cursor_.size;
    if (promised <= held || promised - held < static_cast<std::uint64_t>(frame_bytes)) return;
    throw Failure{"the file is cut short: it has " + std::to_string(held) + " of its " +
                  std::to_string(promised) + " bytes of samples"};
  }

  // A recorder that dies leaves samples beyond the end that it last noted.
  void check_end() {
    std::uint32_t rest = 0;
    Cursor start(cursor_.descriptor);
    start.seek(4, SEEK_SET);
    start.read(&rest, sizeof rest);
    if ((info_.format & SF_FORMAT_ENDMASK) == SF_ENDIAN_BIG) rest = __builtin_bswap32(rest);
    const std::int64_t beyond = cursor_.size - 8 - rest;
    if (info_.frames == 0 && beyond != 0) fail("its header is unfinished");
    if (beyond <= 1) return;  // a byte may pad the samples
    warnings.push_back("the file goes on for " + std::to_string(beyond) +
                       " bytes past the end that its header gives; if a recording was "
                       "interrupted, those are samples, and are left out");
  }

  void read_frames(std::int64_t first, std::int64_t count, void* into) {
    SNDFILE* sound = sound_.get();
    if (sf_seek(sound, first, SEEK_SET) != first) fail(sf_strerror(sound));
    std::int64_t done = 0;
    switch (type) {
      case Type::i16: done = sf_readf_short(sound, static_cast<short*>(into), count); break;
      case Type::i32: done = sf_readf_int(sound, static_cast<int*>(into), count); break;
      case Type::f32: done = sf_readf_float(sound, static_cast<float*>(into), count); break;
      case Type::f64: done = sf_readf_double(sound, static_cast<double*>(into), count); break;
      default: done = sf_read_raw(sound, into, count * granule) / granule;
    }
    if (done != count) fail("it is cut short");
  }

  Cursor cursor_;
  SF_INFO info_{};
  Sound sound_;
};

const char* why_not_wav(Type type, const Shape& shape) {
  constexpr std::int64_t most_channels = 1024;
  if (format_with(&SampleFormat::type, type) == nullptr) {
    return "a WAV file holds u8, i16, i32, f32 or f64";
  }
  if (shape.size() == 1 || (shape.size() == 2 && shape[1] >= 1 && shape[1] <= most_channels)) {
    return nullptr;
  }
  return "a WAV file holds (samples,) or (samples, 1 to 1024 channels)";
}

std::int64_t lay_out_wav(const File& file, Type type, const Shape& shape) {
  constexpr std::int64_t most_riff_bytes = 0xFFFF0000;
  constexpr std::int64_t gap_bytes = 1 << 20;
  const auto frame_bytes = static_cast<std::int64_t>(product(shape, 1) * size_of(type));
  const std::int64_t bytes = shape[0] * frame_bytes;
  // RF64 falls back to WAV where the samples fit, and then keeps no room for a float file's peaks.
  const bool may_be_rf64 = bytes > most_riff_bytes || info_of(type).kind == TypeKind::floating;
  SF_INFO info{.samplerate = file.sample_rate,
               .channels = static_cast<int>(product(shape, 1)),
               .format = (may_be_rf64 ? SF_FORMAT_RF64 : SF_FORMAT_WAV) |
                         format_with(&SampleFormat::type, type)->subtype};
  Cursor cursor(file.descriptor);
  cursor.gap.resize(gap_bytes / frame_bytes * frame_bytes);
  Sound sound = open_sound(cursor, SFM_WRITE, info);
  const auto failure = [&] {
    return Failure{std::string("cannot write the WAV file: ") + sf_strerror(sound.get()), "",
                   cursor.error};
  };
  if (!sound) throw failure();
  if (may_be_rf64) sf_command(sound.get(), SFC_RF64_AUTO_DOWNGRADE, nullptr, SF_TRUE);
  sf_command(sound.get(), SFC_UPDATE_HEADER_NOW, nullptr, 0);  // or an empty file's size is wrong
  for (std::int64_t left = bytes; left > 0;) {
    const auto count = std::min<std::int64_t>(left, cursor.gap.size());
    if (sf_write_raw(sound.get(), cursor.gap.data(), count) != count) throw failure();
    left -= count;
  }
  const std::int64_t start = cursor.position - bytes;
  if (sf_close(sound.release()) != 0 || cursor.error != 0) throw failure();
  return start;
}

}  // namespace
}  // namespace perch::modules

const perch::modules::Module* perch_file_module() {
  using namespace perch::modules;
  static constexpr Module wav{
      [](const File& file) -> std::unique_ptr<Reader> { return std::make_unique<WavReader>(file); },
      why_not_wav, lay_out_wav};
  return &wav;
}
