find_package(CUDAToolkit 12.9 REQUIRED)
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libdw libelf)

# Writes `macro(name)` for each name that the first group of a pattern finds in a header of the toolkit.
function(list_names output macro header pattern)
  find_file(${macro}_HEADER ${header} PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH REQUIRED)
  mark_as_advanced(${macro}_HEADER)
  file(READ "${${macro}_HEADER}" text)
  string(REGEX MATCHALL "${pattern}" names "${text}")
  list(TRANSFORM names REPLACE "${pattern}" "${macro}(\\1)")
  list(REMOVE_DUPLICATES names)
  list(JOIN names "\n" lines)
  file(CONFIGURE OUTPUT ${output} CONTENT "${lines}\n")
endfunction()
list_names(error_names.inc WARPCHECK_ERROR driver_types.h "\n +(cudaError[A-Za-z0-9]+) += ")
list_names(driver_names.inc WARPCHECK_DRIVER_CALL cuda.h "[ (](cu[A-Z][A-Za-z0-9_]+)")

# The CPU device. It passes for the driver, so that whatever gets past the runtime is refused by name.
file(GLOB sources CONFIGURE_DEPENDS *.cpp api/*.cpp)
add_library(warpcheck_device MODULE ${sources})
warpcheck_configure(warpcheck_device)
warpcheck_compile_by_folder(warpcheck_device)
target_include_directories(warpcheck_device SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(warpcheck_device PRIVATE warpcheck_detect fmt::fmt-header-only PkgConfig::ELFUTILS)
# A program may bring an older C++ library of its own.
target_link_options(warpcheck_device PRIVATE -static-libstdc++ "LINKER:-soname,libcuda.so.1" "LINKER:-z,defs"
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(warpcheck_device PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${WARPCHECK_DEVICE_DIR}")
install(TARGETS warpcheck_device LIBRARY DESTINATION "${WARPCHECK_DEVICE_DIR}")
