set(WARPCHECK_CUDA_HEADERS "" CACHE PATH "CUDA's headers, for a build with no toolkit")
if(WARPCHECK_CUDA_HEADERS)
  set(CUDAToolkit_INCLUDE_DIRS "${WARPCHECK_CUDA_HEADERS}")
else()
  find_package(CUDAToolkit 12.9 REQUIRED)
endif()
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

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
include(driver/symbols.cmake)

add_subdirectory(arithmetic)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/src/api/(arithmetic|pytorch_pool)/")
add_library(warpcheck_api OBJECT ${sources})
warpcheck_configure(warpcheck_api)
warpcheck_compile_by_folder(warpcheck_api)
warpcheck_optimise_lightly(warpcheck_api)
target_include_directories(warpcheck_api SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(warpcheck_api PUBLIC warpcheck_arithmetic warpcheck_device PRIVATE fmt::fmt-header-only nlohmann_json::nlohmann_json)

# What the command preloads. It passes for the driver, so that whatever gets past the runtime is refused by name.
add_library(warpcheck_preload MODULE)
target_link_libraries(warpcheck_preload PRIVATE warpcheck_api warpcheck_interposed)
# A program may bring an older C++ library of its own.
target_link_options(warpcheck_preload PRIVATE -static-libstdc++ "LINKER:-soname,libcuda.so.1" "LINKER:-z,defs"
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(warpcheck_preload PROPERTIES OUTPUT_NAME warpcheck_device LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${WARPCHECK_DEVICE_DIR}")
install(TARGETS warpcheck_preload LIBRARY DESTINATION "${WARPCHECK_DEVICE_DIR}")
