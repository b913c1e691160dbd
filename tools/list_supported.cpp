// Prints docs/supported.md from the tables that the CPU device runs on.
#include <iostream>
#include <set>

#include "api/driver/calls.hpp"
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
  std::cout << "```\n";
}
