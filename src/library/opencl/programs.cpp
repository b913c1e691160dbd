// Builds a program with the checks in front of it.
#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>

#include <fmt/format.h>

#include "library/opencl/calls.hpp"
#include "library/opencl/prelude.hpp"
#include "library/opencl/source.hpp"

namespace warpcheck::library::opencl {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::string_view without_mark(std::string_view source) {
  return source.substr(source.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

std::string as_literal(const std::string& text) {
  std::string literal = "\"";
  for (const char letter : text) {
    const bool is_plain = letter >= ' ' && letter <= '~' && std::strchr("\"\\?", letter) == nullptr;
    literal +=
        is_plain ? std::string(1, letter) : fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
  }
  return literal + '"';
}

// What -D defines, but for warpcheck's own settings.
std::vector<std::string> macros_in(const std::string& options) {
  std::vector<std::string> names;
  std::istringstream words(options);
  for (std::string word; words >> word;) {
    if (!word.starts_with("-D")) continue;
    if (word.erase(0, 2).empty()) words >> word;
    const auto is_in_name = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    word.erase(std::ranges::find_if_not(word, is_in_name), word.end());
    if (!word.empty() && !word.starts_with("WC_")) names.push_back(word);
  }
  return names;
}

void add_logs(const Caller& caller, _cl_program* program, report::Finding& finding) {
  const auto devices = about(caller, program).list<_cl_device_id*>(kProgramDevices);
  for (_cl_device_id* device : devices) {
    if (devices.size() > 1) finding.notes.push_back("on " + about(caller, device).text(kDeviceName) + ':');
    std::istringstream log(about(caller, program, device).text(kProgramBuildLog));
    for (std::string line; std::getline(log, line);) {
      if (!line.empty()) finding.notes.push_back(line);
    }
  }
}

}  // namespace
}  // namespace warpcheck::library::opencl

namespace warpcheck {

using namespace library::opencl;

// An option such as -Dsize=16 must not reach into the prelude.
std::string opencl::with_checks(std::string_view source, const std::string& name,
                                const std::string& options) {
  std::string hidden;
  std::string restored;
  for (const std::string& macro : macros_in(options)) {
    hidden += fmt::format("#pragma push_macro(\"{0}\")\n#undef {0}\n", macro);
    restored += fmt::format("#pragma pop_macro(\"{}\")\n", macro);
  }
  return fmt::format("{}#line 1 \"<warpcheck>\"\n{}{}#line 1 {}\n{}\n", hidden, kPrelude, restored,
                     as_literal(name),
                     with_single_exits(with_comparisons_split(without_mark(source)), options));
}

_cl_program* detail::build_opencl_source(opencl_caller caller, _cl_context* context, std::string_view source,
                                         const std::string& options, const std::string& name) {
  const std::string text = opencl::with_checks(source, name, options);
  const char* texts = text.c_str();
  int error = kSuccess;
  std::unique_ptr<_cl_program, int (*)(_cl_program*)> program(
      caller.api.create_program(context, 1, &texts, nullptr, &error), caller.api.release_program);
  check(error, "clCreateProgramWithSource", caller.place);
  const std::string all_options = "-cl-kernel-arg-info " + options;
  error = caller.api.build_program(program.get(), 0, nullptr, all_options.c_str(), nullptr, nullptr);
  if (error == kSuccess) return program.release();
  report::Finding finding = describe_error(error, "clBuildProgram", caller.place);
  finding.message += " for " + name;
  add_logs(caller, program.get(), finding);
  const size_t prelude_lines = std::ranges::count(text, '\n') - std::ranges::count(source, '\n') - 1;
  for (std::string& line : finding.notes) {
    line = with_place_in_file(line, prelude_lines, name);
    if (line.find("variadic macros not supported") != std::string::npos)
      finding.help = "the checks are variadic macros: leave out -cl-std, or pass -cl-std=CL3.0";
  }
  throw_error(error, std::move(finding));
}

_cl_program* detail::build_opencl_file(opencl_caller caller, _cl_context* context, const std::string& path,
                                       const std::string& options) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path))
    throw std::system_error(file ? EISDIR : errno, std::generic_category(),
                            "cannot read the kernels in " + path);
  const std::string source(std::istreambuf_iterator<char>(file), {});
  const std::filesystem::path full = std::filesystem::absolute(path);
  return build_opencl_source(caller, context, with_includes_found(without_mark(source), full.parent_path()),
                             options, full);
}

}  // namespace warpcheck
