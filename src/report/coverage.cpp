#include "report/coverage.hpp"

#include <unistd.h>

#include <fstream>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace warpcheck::report {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FileCoverage, lines, functions, branches)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Coverage, files)

namespace {

void add(Coverage& total, const Coverage& part) {
  for (const auto& [path, file] : part.files) {
    FileCoverage& sum = total.files[path];
    for (const auto& [line, count] : file.lines) sum.lines[line] += count;
    for (const auto& [function, count] : file.functions) sum.functions[function] += count;
    for (const auto& [branch, counts] : file.branches) {
      for (size_t way = 0; way < 2; ++way) sum.branches[branch][way] += counts[way];
    }
  }
}

std::string record_of(const std::string& path, const FileCoverage& file) {
  std::string text = "TN:\nSF:" + path + '\n';
  size_t hit = 0;
  for (const auto& [function, count] : file.functions) {
    text += fmt::format("FN:{0},{1}\nFNDA:{2},{1}\n", function.first, function.second, count);
    hit += count != 0 ? 1 : 0;
  }
  text += fmt::format("FNF:{}\nFNH:{}\n", file.functions.size(), std::exchange(hit, 0));
  std::map<int, int> branches_on_line;
  for (const auto& [branch, counts] : file.branches) {
    const int block = branches_on_line[branch.first]++;
    for (size_t way = 0; way < 2; ++way) {
      text += fmt::format("BRDA:{},{},{},{}\n", branch.first, block, way,
                          counts[0] + counts[1] == 0 ? "-" : std::to_string(counts[way]));
      hit += counts[way] != 0 ? 1 : 0;
    }
  }
  text += fmt::format("BRF:{}\nBRH:{}\n", 2 * file.branches.size(), std::exchange(hit, 0));
  for (const auto& [line, count] : file.lines) {
    text += fmt::format("DA:{},{}\n", line, count);
    hit += count != 0 ? 1 : 0;
  }
  return text + fmt::format("LF:{}\nLH:{}\nend_of_record\n", file.lines.size(), hit);
}

}  // namespace

// It gets its extension only once it is whole. CBOR keeps paths that are not UTF-8.
void save_coverage(const std::filesystem::path& folder, const Coverage& coverage) {
  std::string path = folder / "XXXXXX";
  close(mkstemp(path.data()));
  std::ofstream file(path);
  nlohmann::json::to_cbor(coverage, file);
  if (!file.flush()) throw std::system_error(errno, std::generic_category(), "cannot write " + path);
  std::filesystem::create_hard_link(path, path + ".coverage");
}

Coverage load_coverage(const std::filesystem::path& folder) {
  Coverage total;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".coverage")
      add(total, nlohmann::json::from_cbor(std::ifstream(entry.path())));
  }
  return total;
}

std::string render_lcov(const Coverage& coverage) {
  std::string text;
  for (const auto& [path, file] : coverage.files) text += record_of(path, file);
  return text;
}

}  // namespace warpcheck::report
