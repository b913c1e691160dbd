#include "device/error.hpp"

namespace warpcheck::device {

Error error_of(machine::Failure failure) {
  using machine::Failure;
  switch (failure) {
    case Failure::none:
      return Error::none;
    case Failure::assertion:
      return Error::assertion;
    case Failure::trap:
      return Error::trap;
    case Failure::bad_call:
      return Error::invalid_program_counter;
    case Failure::bad_barrier:
    case Failure::illegal_instruction:
      return Error::illegal_instruction;
    case Failure::deadlock:
    case Failure::timeout:
      return Error::timeout;
    default:
      return Error::illegal_address;
  }
}

}  // namespace warpcheck::device
