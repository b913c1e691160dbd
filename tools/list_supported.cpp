// Prints docs/supported.md from the tables that the CPU device runs on.
#include <iostream>
#include <set>

#include "api/driver/calls.hpp"
#include "api/math/library.hpp"
#include "machine/forms.hpp"

int main() {
  std::cout << "# Supported instructions and calls\n\n"
               "This page is generated from the CPU device's tables. Anything else is refused by name when "
               "it is reached.\n\n"
               "## PTX instructions\n\n"
               "Alternatives are split by `|`, and what is in brackets may be left out.\n\n```\n";
  for (const auto& [opcode, forms] : warpcheck::machine::Forms::all().by_opcode()) {
    for (const auto& form : forms) std::cout << form.pattern << '\n';
  }
  std::cout << "```\n\n## Runtime calls\n\nEach also has its form for a per-thread default stream.\n\n```\n";
  std::set<std::string> names;
  for (const auto& [name, entry] : warpcheck::runtime::Calls::all().entries()) {
    if (name.starts_with("cuda")) names.insert(name.substr(0, name.find_first_of("@_")));
  }
  for (const std::string& name : names) std::cout << name << '\n';
  std::cout
      << "```\n\n## Driver calls\n\nEach also has its form for a per-thread default stream. Where a call has "
         "several versions,\nthose that are supported are listed.\n\n```\n";
  for (const auto& [symbol, entry] : warpcheck::driver::Calls::all().entries()) std::cout << symbol << '\n';
  std::cout
      << "```\n\n## Math libraries\n\nA name that ends in `[_64]` also has its form with sizes of 64 bits. "
         "Calls that need no GPU, such as\nthose for versions and error texts, are left to the library and "
         "are not listed.\n";
  for (const auto* library : warpcheck::math::kLibraries) {
    std::cout << "\n### " << library->title << "\n\n```\n";
    const auto& entries = calls_of(*library).entries();
    for (const auto& [symbol, entry] : entries) {
      if (symbol.ends_with("_64")) continue;
      std::cout << warpcheck::math::Calls::public_name(symbol)
                << (entries.contains(symbol + "_64") ? "[_64]\n" : "\n");
    }
    std::cout << "```\n";
  }
}
