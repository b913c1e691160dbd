#include "machine/texture.hpp"

namespace warpcheck::machine {
namespace {

struct Table {
  std::mutex mutex;
  std::deque<Texture> textures;
};

// Never destroyed: kernels can be launched by static destructors.
Table& table() {
  static auto* const table = new Table;
  return *table;
}

}  // namespace

uint64_t add_texture(Texture texture) {
  const std::lock_guard lock(table().mutex);
  table().textures.push_back(std::move(texture));
  return table().textures.size();
}

Texture* find_texture(uint64_t handle) {
  // This cache keeps the workers from taking the lock for every fetch.
  static thread_local std::array<std::pair<uint64_t, Texture*>, 16> recent{};
  auto& entry = recent[handle % recent.size()];
  if (entry.first == handle) return entry.second;
  const std::lock_guard lock(table().mutex);
  if (handle - 1 >= table().textures.size()) return nullptr;
  entry = {handle, &table().textures[handle - 1]};
  return entry.second;
}

}  // namespace warpcheck::machine
