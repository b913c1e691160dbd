// A wild kernel can write anything into the library's log and tables.
#include <fuzzer/FuzzedDataProvider.h>

#include "library/decoder.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace warpcheck;
  FuzzedDataProvider input(data, size);
  std::array<wc_record, 2> records{};
  std::vector<wc_slot> slots(2);
  input.ConsumeData(slots.data(), slots.size() * sizeof(wc_slot));
  for (wc_record& record : records)
    input.ConsumeData(&record, input.ConsumeIntegralInRange<size_t>(0, sizeof record));
  library::decode_log({records, {{0, slots}}, input.ConsumeBool()}, {});
  return 0;
}
