// Reads the items of a record. A kernel's stray store may have hit it, so nothing in it is trusted.
#pragma once

#include <string>
#include <vector>

#include <warpcheck/detail/record.h>

namespace warpcheck::library {

class Payload {
 public:
  struct Field {
    unsigned role = WC_ROLE_NONE;
    unsigned type = WC_TYPE_NOTHING;
    wc_bits bits = 0;
    std::string text;  // As a report shows it; a format has its arguments filled in.
  };

  explicit Payload(const wc_record& record);

  // The first with this role, or an empty one.
  const Field& field(unsigned role) const;
  std::vector<Field> fields(unsigned role) const;

 private:
  std::vector<Field> fields_;
};

}  // namespace warpcheck::library
