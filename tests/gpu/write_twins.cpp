// Writes a twin with every check for each kernel of a PTX file that has one: write_twins FILE FOLDER
#include <filesystem>
#include <fstream>
#include <iostream>

#include "ptx/error.hpp"
#include "rewrite/twin.hpp"

int main(int /*argc*/, char** argv) {
  using namespace warpcheck;
  std::ifstream file(argv[1]);
  const auto unit = std::make_shared<rewrite::Unit>(std::string(std::istreambuf_iterator<char>(file), {}));
  int written = 0;
  for (const auto& [name, function] : unit->module->functions()) {
    if (!function.is_kernel) continue;
    try {
      const rewrite::KernelCode code({unit}, name);
      const std::vector<std::byte> arguments(code.arguments_size(), std::byte{1});
      const auto is_pointer = [](uint64_t /*value*/) { return true; };
      rewrite::Proof proof = prove(
          code, {.block = {128, 1, 1}, .arguments = arguments, .is_pointer = is_pointer, .is_general = true});
      for (rewrite::SiteProof& site : proof.sites) site = {true, site.root};
      const rewrite::Plan plan = plan_for(code, proof, {[](uint32_t /*offset*/) { return rewrite::Room(); }});
      std::ofstream(std::filesystem::path(argv[2]) / (std::to_string(written++) + ".ptx"))
          << write_twin(code, plan, {.most_registers = 255}).text;
    } catch (const ptx::Error& error) {
      std::cout << name << ": " << error.what() << '\n';
    }
  }
}
