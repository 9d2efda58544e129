// Archives on disk.
#include <atomic>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <string_view>

#include "base/system.hpp"
#include "file/archive.hpp"
#include "file/records.hpp"

namespace cascade::core {
namespace {

namespace fs = std::filesystem;

void succeed(bool succeeded, const fs::path& path) {
  if (!succeeded) throw fs::filesystem_error("cannot use", path, {errno, std::generic_category()});
}

void write_all(std::FILE* file, const std::string& bytes, const fs::path& path) {
  succeed(
      std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() && std::fflush(file) == 0,
      path);
}

// A temporary file is .cascade-PID-COUNT-HOST.tmp, and is held while it is written.
// data/outputs.py in Python follows the same rules, so each removes what the other left.
constexpr std::string_view kPrefix = ".cascade-";
constexpr std::string_view kSuffix = ".tmp";

std::string ending() {
  std::string host = os::host_name();
  for (char& c : host) {
    const bool plain = (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    if (!plain) c = '_';
  }
  return "-" + host + std::string(kSuffix);
}

bool seems_abandoned(const fs::directory_entry& entry) {
  // The extension comes first, since on Windows not every name can be put in UTF-8.
  if (entry.path().extension() != kSuffix) return false;
  const std::string name = os::text_of(entry.path().filename());
  if (!name.starts_with(kPrefix)) return false;
  int writer = 0;
  const char* const rest = std::from_chars(&name[kPrefix.size()], &name.back(), writer).ptr;
  std::error_code error;
  if (writer <= 0 || *rest != '-' || !fs::is_regular_file(entry.symlink_status(error))) {
    return false;
  }
  // Only this machine's processes can be asked after.
  const bool dead = name.ends_with(ending()) && os::has_ended(writer);
  const fs::file_time_type written = entry.last_write_time(error);
  const bool old = !error && written < fs::file_time_type::clock::now() - std::chrono::hours(24);
  return dead || old;
}

// Removes what killed saves left. A save must not fail over this.
void remove_abandoned(const fs::path& folder) {
  constexpr int kCrowd = 1000;  // files in a folder that is then not searched at every save
  thread_local std::size_t crowded = 0;
  if (crowded == fs::hash_value(folder)) return;
  std::error_code error;
  int seen = 0;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (++seen > kCrowd) crowded = fs::hash_value(folder);
    // A writer may be suspended, or in a container with process ids of its own.
    if (seems_abandoned(*entry)) os::remove_unless_held(entry->path());
  }
}

}  // namespace

void save(const Archive& archive, const fs::path& path) {
  const std::string bytes = encode(archive);
  const fs::file_status status = fs::status(path);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    // A device or a pipe must not be replaced by a file.
    const os::File file = os::open_to_write(path);
    succeed(file != nullptr, path);
    write_all(file.get(), bytes, path);
    return;
  }
  const fs::path target = fs::weakly_canonical(path);  // through any link
  remove_abandoned(fs::absolute(target).parent_path());
  static std::atomic<unsigned> count = 0;
  fs::path temporary;
  os::File file;
  do {
    temporary = target.parent_path() / (std::string(kPrefix) + std::to_string(os::process_id()) +
                                        "-" + std::to_string(count++) + ending());
    file = os::create_held(temporary);
  } while (file == nullptr && errno == EEXIST);
  succeed(file != nullptr, path);
  try {
    write_all(file.get(), bytes, path);
    if (fs::exists(status)) fs::permissions(temporary, status.permissions());
    succeed(os::commit(std::move(file), temporary, target), path);
  } catch (...) {
    file = nullptr;
    std::error_code ignored;
    fs::remove(temporary, ignored);
    throw;
  }
}

Archive load(const fs::path& path) {
  const os::File file = os::open_to_read(path);
  succeed(file != nullptr, path);
  std::string bytes;
  constexpr std::size_t kPiece = std::size_t{1} << 20U;
  // Anything else is refused after the first piece, however long it is.
  for (std::size_t got = kPiece; got == kPiece && (bytes.empty() || bytes.starts_with(kMagic));) {
    const std::size_t before = bytes.size();
    bytes.resize(before + kPiece);
    got = std::fread(&bytes[before], 1, kPiece, file.get());
    bytes.resize(before + got);
  }
  succeed(std::ferror(file.get()) == 0, path);
  try {
    return decode(bytes);
  } catch (const Error& error) {
    fail(os::text_of(path), ": ", error.what());
  }
}

}  // namespace cascade::core
