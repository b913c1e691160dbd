// Copies and fills. The `checked_` functions validate the arguments, and report a range that is out of
// bounds.
#pragma once

#include "device/memory/arrays.hpp"

namespace warpcheck::device {

// Where the caller says that one end of a copy lies.
enum class Side : uint8_t { either, host, device };

struct Direction {
  Side to = Side::either;
  Side from = Side::either;
};

// One end of a copy in two or three dimensions: an array, or else rows of memory.
struct CopyEnd {
  ArrayHandle array;
  uint64_t address = 0;
  uint64_t pitch = 0;
  uint64_t rows_in_slice = 0;
  Offset start;
};

CopyWork checked_copy(Call& call, Strided to, Strided from, Extent extent, Direction direction);
CopyWork checked_copy_of_box(Call& call, const CopyEnd& to, const CopyEnd& from, Extent extent,
                             Direction direction);
FillWork checked_fill(Call& call, Strided to, Extent extent, uint32_t value, uint32_t element_size = 1);
void check_device_range(Call& call, uint64_t address, uint64_t size, machine::Action action);

// With no stream, the call is the synchronous form, which uses the default stream. Which forms really wait
// depends on the memory at each end. `peers` has the devices that a copy between peers names.
void submit_copy(Call& call, CopyWork copy, std::optional<StreamHandle> stream, uint64_t peers = 0);
void submit_fill(Call& call, const FillWork& fill, std::optional<StreamHandle> stream);

}  // namespace warpcheck::device
