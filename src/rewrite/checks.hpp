// Writes the checks of one routine. A bad access is skipped by a predicate, so that the code around it keeps
// its schedule. It leaves a bit in a register and its address in local memory, and one branch at the end of a
// stretch of code reports whatever that stretch has left.
#pragma once

#include "rewrite/flat_printer.hpp"

namespace warpcheck::rewrite {

class CheckWriter {
 public:
  // It adds the routine's windows, places and slots to the twin.
  CheckWriter(const KernelCode& code, uint32_t routine, const Plan& plan, Twin& twin)
      : code_(code), routine_(code.routines()[routine]), plan_(plan), twin_(twin) {}

  // The body, without its braces.
  std::string write();
  const std::string& dispatchers() const { return printer_.dispatchers(); }

 private:
  // The bounds that the latest look-up found.
  struct Found {
    std::string start;
    std::string end;
  };
  struct Verdict {
    std::string is_good;
    std::string reported;  // 64 bits.
  };

  void write_instruction(uint32_t index);
  void write_checked(const ptx::Instruction& access, uint32_t index, std::span<const uint32_t> sites);
  std::string write_check(uint32_t site_index, const std::string& guard);
  void stand_in_for(const ptx::Instruction& access, const std::string& is_skipped, bool is_certain);

  std::string base_of(const Site& site, int bits);
  std::string displaced(const Site& site, int bits, const std::string& value);
  std::string address_at(const Site& site, int bits, bool wants_generic);
  std::string bytes_needed(const Site& site, int bits);
  std::string condition_of(const Site& site, const std::string& guard);
  Verdict test_known_root(const Site& site, Root root, int bits);
  Verdict test_by_look_up(const Site& site, Root root, const std::string& condition);
  Found& found_for(const Site& site, Root root);

  void note_fault(Place place, const std::string& is_bad, const std::string& reported);
  void end_stretch();

  const KernelCode& code_;
  const Routine& routine_;
  const Plan& plan_;
  Twin& twin_;
  Text text_;
  FlatPrinter printer_{code_, routine_, twin_, text_};
  std::string cold_;                      // What runs only after a fault. It goes at the end.
  std::string faults_ = text_.fresh(32);  // How many stretches have had one, in this call of the routine.
  std::string pending_;                   // A bit for each place of the stretch that has had one.
  uint32_t first_place_ = 0;              // Of the stretch.
  std::map<std::pair<Root, bool>, Found> found_;
  std::map<std::pair<uint32_t, Root>, uint32_t> slots_;  // By location and root.
};

}  // namespace warpcheck::rewrite
