// Assembles the DWARF sections of a PTX module into an ELF image, which libdw can read.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpcheck::debuginfo {

struct AssembledSections {
  std::string image;
  // Labels and variables have no addresses yet, so each is given its index in here, which starts at 1.
  std::vector<std::string_view> symbols{1};
};

// Throws ptx::Error if a section is malformed.
AssembledSections assemble_sections(std::string_view module_text);

}  // namespace warpcheck::debuginfo
