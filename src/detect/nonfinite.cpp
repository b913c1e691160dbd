#include "detect/nonfinite.hpp"

#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace warpcheck::detect {

void Nonfinite::on_nonfinite(const Place& place, double result, std::span<const double> operands) {
  reporter_.note(place, Kind::non_finite, line_of(place), [&](Finding& finding) {
    const std::string& mnemonic = place.op.site->instruction->mnemonic;
    finding.subject = "non-finite";
    finding.message = fmt::format("`{}` makes {} from finite operands", mnemonic,
                                  std::isnan(result) ? "a NaN" : "an infinity");
    finding.notes.push_back(fmt::format("operands: {:g}", fmt::join(operands, ", ")));
    finding.details["instruction"] = mnemonic;
  });
}

}  // namespace warpcheck::detect
