#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <stdexcept>
#include <tuple>
#include <vector>

#include <warpcheck/primes.hpp>

namespace warpcheck {
namespace {

// With these, Miller and Rabin's test is exact for every 64-bit number.
constexpr std::array<uint64_t, 12> kWitnesses{2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37};

uint64_t product(uint64_t a, uint64_t b, uint64_t modulus) {
  return static_cast<uint64_t>(static_cast<__uint128_t>(a) * b % modulus);
}

bool proves_composite(uint64_t witness, uint64_t number) {
  const int twos = std::countr_zero(number - 1);
  uint64_t power = 1;
  for (uint64_t exponent = (number - 1) >> twos; exponent != 0; exponent /= 2) {
    if (exponent % 2 == 1) power = product(power, witness, number);
    witness = product(witness, witness, number);
  }
  if (power == 1) return false;
  for (int squarings = 0; squarings < twos; ++squarings, power = product(power, power, number)) {
    if (power == number - 1) return false;
  }
  return true;
}

std::optional<index_t> prime_at_most(index_t number) {
  for (; number >= 2; --number) {
    if (is_prime(number)) return number;
  }
  return std::nullopt;
}

index_t root_of(index_t number, int degree) {
  if (degree == 1) return number;
  auto root = static_cast<index_t>(std::pow(static_cast<double>(number), 1.0 / degree)) + 1;
  while (root > number / root / (degree == 3 ? root : 1)) --root;
  return root;
}

}  // namespace

bool is_prime(index_t number) {
  if (number < 2) return false;
  const auto value = static_cast<uint64_t>(number);
  for (const uint64_t small : kWitnesses) {
    if (value % small == 0) return value == small;
  }
  return std::ranges::none_of(kWitnesses, [&](uint64_t witness) { return proves_composite(witness, value); });
}

std::optional<index_t> prime_in_range(index_t low, index_t high) {
  for (index_t number = std::max<index_t>(low, 2); number <= high; ++number) {
    if (is_prime(number)) return number;
    if (number == INT64_MAX) break;
  }
  return std::nullopt;
}

std::optional<index_t> next_lower_prime(index_t number) {
  return prime_at_most(std::max<index_t>(number, 1) - 1);
}

// The tightest dimension chooses first and leaves the others what it cannot use.
std::optional<dims> largest_primes(int dimensions, index_t limit, dims most) {
  if (dimensions < 1 || dimensions > 3)
    throw std::invalid_argument("largest_primes takes 1, 2 or 3 dimensions");
  if (limit < 2) return std::nullopt;
  std::vector<index_t dims::*> axes{&dims::z, &dims::y, &dims::x};
  axes.erase(axes.begin(), axes.end() - dimensions);
  std::ranges::sort(axes, {}, [&](index_t dims::* axis) {
    return std::tuple(most.*axis, axis == &dims::x, axis == &dims::y);
  });
  dims primes;
  const auto room = [&] { return limit / (primes.x * primes.y * primes.z); };
  for (index_t dims::* axis : axes) {
    const std::optional<index_t> prime = prime_at_most(std::min(most.*axis, root_of(room(), dimensions--)));
    if (!prime) return std::nullopt;
    primes.*axis = *prime;
  }
  for (index_t dims::* axis : axes) {
    primes.*axis = 1;
    primes.*axis = prime_at_most(std::min(most.*axis, room())).value_or(2);
  }
  return primes;
}

}  // namespace warpcheck
