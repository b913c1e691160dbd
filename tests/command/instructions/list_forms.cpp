// Prints the pattern of each supported instruction form.
#include <cstdio>

#include "machine/forms.hpp"

int main() {
  for (const auto& [opcode, forms] : warpcheck::machine::Forms::all().by_opcode()) {
    for (const auto& form : forms) std::puts(form.pattern.c_str());
  }
}
