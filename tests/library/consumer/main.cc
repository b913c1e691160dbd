#include <warpcheck/warpcheck.hpp>

int main() {
  WC_EXPECT(1 + 1 == 3);
  const auto findings = warpcheck::take_findings();
  return findings.size() == 1 && findings[0].values == "2 == 3" ? 0 : 1;
}
