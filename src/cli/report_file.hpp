// A file that the user has named for a report. Writing one never damages anything else.
#pragma once

#include <filesystem>

namespace warpcheck::cli {

class ReportFile {
 public:
  // What reports of one format look like.
  struct Format {
    const char* option;
    const char* description;
    const char* pattern;  // A regular expression that matches some line near the start of every such report.
  };

  // An empty name is a file that is not wanted. Throws for a file that cannot be written, and for one that
  // exists and is plainly no report of this format.
  ReportFile(const std::string& name_pattern, const Format& format);

  bool is_wanted() const { return !path_.empty(); }
  const std::filesystem::path& path() const { return path_; }
  // Whether it is a pipe or a device, which holds nothing that could be lost.
  bool is_stream() const { return is_stream_; }

  // The earlier report stays until the new one is whole. Throws.
  void write(const std::string& text) const;

 private:
  std::filesystem::path path_;
  bool is_stream_ = false;
};

}  // namespace warpcheck::cli
