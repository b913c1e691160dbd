#include "detect/device_info.hpp"

#include <mutex>

namespace warpcheck::detect {

// A module may be unloaded and another take its place, so the key holds the end of its text, which is where
// its information lies.
const debuginfo::DeviceInfo& device_info_of(const ptx::Module& module) {
  constexpr size_t kTellingEnd = 4096;
  using Key = std::tuple<const void*, size_t, size_t>;
  static auto& known = *new std::map<Key, debuginfo::DeviceInfo>;
  static std::mutex mutex;
  const std::string_view text = module.is_for_debugging() ? module.text() : "";
  const size_t digest =
      std::hash<std::string_view>()(text.substr(text.size() - std::min(text.size(), kTellingEnd)));
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = known.try_emplace({text.data(), text.size(), digest});
  if (is_new && !text.empty()) entry->second = debuginfo::read_device_info(text);
  return entry->second;
}

}  // namespace warpcheck::detect
