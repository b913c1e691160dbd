// Parses the PTX on standard input, and prints it again from the tree.
#include <iostream>
#include <sstream>

#include "ptx/error.hpp"
#include "ptx/tree/printer.hpp"

int main() {
  namespace ptx = warpcheck::ptx;
  std::ostringstream text;
  text << std::cin.rdbuf();
  try {
    std::cout << ptx::tree::print(ptx::tree::Module(std::move(text).str()));
  } catch (const ptx::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
