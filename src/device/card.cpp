#include "device/card.hpp"

#include <algorithm>
#include <array>

#include "machine/zeroed_buffer.hpp"

namespace warpcheck::device {
namespace {

constexpr auto kCards = std::to_array<Card>({
    {75, 40, 1024, 16, 64 << 10, 0, 48},         // T4
    {80, 108, 2048, 32, 164 << 10, 1024, 80},    // A100
    {86, 82, 1536, 16, 100 << 10, 1024, 48},     // RTX 3090
    {87, 16, 1536, 16, 164 << 10, 1024, 64},     // Jetson AGX Orin
    {88, 12, 1536, 16, 100 << 10, 1024, 12},     // Tegra T239
    {89, 128, 1536, 24, 100 << 10, 1024, 48},    // RTX 4090
    {90, 132, 2048, 32, 228 << 10, 1024, 141},   // H100
    {100, 148, 2048, 32, 228 << 10, 1024, 180},  // B200
    {101, 20, 1536, 24, 228 << 10, 1024, 128},   // Jetson Thor, as CUDA 12 numbers it
    {103, 148, 2048, 32, 228 << 10, 1024, 288},  // B300
    {110, 20, 1536, 24, 228 << 10, 1024, 128},   // Jetson Thor
    {120, 170, 1536, 24, 100 << 10, 1024, 96},   // RTX 5090
    {121, 48, 1536, 24, 100 << 10, 1024, 128},   // GB10
});

}  // namespace

// Each of four partitions has a quarter of the registers, and gives them to whole warps in units of 256.
uint32_t threads_with_registers(uint32_t registers) {
  constexpr uint32_t kPartitions = 4;
  const uint64_t for_warp = machine::round_up(size_t{std::max(registers, 1U)} * 32, 256);
  return kRegistersInMultiprocessor / kPartitions / for_warp * kPartitions * 32;
}

const Card& Card::for_arch(int arch) {
  const auto* card = std::ranges::lower_bound(kCards, arch, {}, &Card::arch);
  return card != kCards.end() ? *card : kCards.back();
}

int Card::occupancy(uint64_t threads, uint64_t shared) const {
  if (threads == 0 || threads > kMostThreadsInBlock || shared > static_cast<uint64_t>(most_shared()))
    return 0;
  const uint64_t share = machine::round_up(shared + reserved_shared, arch < 80 ? 256 : 128);
  return static_cast<int>(std::min<uint64_t>({static_cast<uint64_t>(blocks_per_multiprocessor),
                                              threads_per_multiprocessor / machine::round_up(threads, 32),
                                              shared_per_multiprocessor / std::max<uint64_t>(share, 1)}));
}

}  // namespace warpcheck::device
