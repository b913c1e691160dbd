#pragma once

#include <set>

#include "detect/race/lines.hpp"

namespace warpcheck::detect {

// The ShadowLines of one allocation.
struct AllocationLines : machine::Attachment {
  // `running` has the generations of the launches that are under way.
  AllocationLines(uint64_t size, const std::set<uint32_t>& running)
      : lines(shadow_line_count(size) * sizeof(ShadowLine), machine::ZeroedBuffer::Use::dense),
        running_generations(running) {}

  // A running launch keeps its planes, emptied, so that it needs no more however often it frees and
  // allocates.
  void renew(const machine::Region& region) override {
    assert(region.address % kLineSize == 0);
    for (uint64_t index = 0; index < lines.size() / sizeof(ShadowLine); ++index) {
      ShadowLine& line = lines.data<ShadowLine>()[index];
      if (!running_generations.contains(line.generation)) continue;
      line.settled = 0;
      line.spills = 0;
      if (line.is_sketched) {
        line.sketch->words = {};
        line.sketch->address = region.address + index * kLineSize;
        continue;
      }
      for (Plane* plane = line.planes; plane != nullptr; plane = plane->next) {
        plane->records.fill(Record(0));
        plane->address = region.address + index * kLineSize;
      }
    }
  }

  machine::ZeroedBuffer lines;
  // The generation of the last launch to write here, among those of kernels with read-only loads. The pieces
  // of a pool are spread over these.
  std::array<std::atomic<uint32_t>, 16> written_in{};
  const std::set<uint32_t>& running_generations;
};

}  // namespace warpcheck::detect
