#include "loader/script_frames.hpp"

#include <map>
#include <mutex>
#include <tuple>

namespace warpcheck::loader {
namespace {

struct ScriptFrames {
  std::mutex mutex;
  std::vector<report::Frame> by_number;
  std::map<std::tuple<std::string, int, std::string>, size_t> numbers;
};

ScriptFrames& script_frames() {
  static auto* const all = new ScriptFrames;
  return *all;
}

}  // namespace

void* address_for(const report::Frame& frame) {
  ScriptFrames& all = script_frames();
  const std::lock_guard lock(all.mutex);
  const auto [entry, is_new] =
      all.numbers.try_emplace({frame.file, frame.line, frame.function}, all.by_number.size());
  if (is_new) all.by_number.push_back(frame);
  return reinterpret_cast<void*>(~entry->second);
}

report::Frame script_frame_at(const void* address) {
  const std::lock_guard lock(script_frames().mutex);
  return script_frames().by_number.at(~reinterpret_cast<size_t>(address));
}

}  // namespace warpcheck::loader
