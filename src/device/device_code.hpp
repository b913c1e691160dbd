// Device code that a program hands over as it runs: PTX text, fat binaries, cubins and host objects.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace warpcheck::device {

struct DeviceCode {
  struct Unit {
    std::string text;
    std::string options;  // For ptxas.
  };

  // Links in more code.
  void add(DeviceCode more);
  bool empty() const { return units.empty() && names_without_ptx.empty(); }

  std::vector<Unit> units;
  std::vector<std::string> names_without_ptx;           // The functions that came only as machine code.
  std::unordered_map<std::string, uint32_t> registers;  // As machine code for the card records them.
};

// The fat binaries behind what nvcc's generated code registers, which is a wrapper or a fat binary itself.
std::vector<const void*> fatbins_behind(const void* wrapper);

// These tell the format by the content, and take what suits a card of this architecture. The result is empty
// if the format is unknown. They throw ptx::Error if it is damaged.
DeviceCode code_in(std::string_view image, int arch);
DeviceCode code_at(const void* image, int arch);

// One text from which `code_in` gets the code back. For a single unit it is valid PTX.
std::string text_of(const DeviceCode& code);

}  // namespace warpcheck::device
