# Writes driver_symbols.inc, with WARPCHECK_DRIVER_SYMBOL(symbol, name, version) for each function of the driver. The
# toolkit's headers have a type for each version of a call, and the nth version's symbol ends in _vn.
find_path(WARPCHECK_CUDA_TYPEDEFS_DIR cudaTypedefs.h PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH REQUIRED)
mark_as_advanced(WARPCHECK_CUDA_TYPEDEFS_DIR)
file(GLOB typedef_headers "${WARPCHECK_CUDA_TYPEDEFS_DIR}/cuda*Typedefs.h")
# These are supported, and some toolkits do not declare them.
set(driver_types cuCtxGetDevice_v13000 cuCtxSynchronize_v13000 cuProfilerStart_v4000 cuProfilerStop_v4000)
foreach(header IN LISTS typedef_headers)
  file(READ "${header}" text)
  string(REGEX MATCHALL "\\*PFN_cu[A-Za-z0-9]+_v[0-9]+[_a-z]*" found "${text}")
  list(TRANSFORM found REPLACE "\\*PFN_" "")
  list(APPEND driver_types ${found})
endforeach()
list(REMOVE_DUPLICATES driver_types)
list(SORT driver_types COMPARE NATURAL)

set(driver_lines "")
foreach(type IN LISTS driver_types)
  string(REGEX MATCH "^([^_]+)_v([0-9]+)(.*)" type "${type}")
  set(name "${CMAKE_MATCH_1}")
  # A form for the per-thread default stream belongs to the version before it.
  if("${CMAKE_MATCH_3}" STREQUAL "")
    string(APPEND versions_of_${name} "x")
  endif()
  string(LENGTH "${versions_of_${name}}" rank)
  set(symbol "${name}")
  if(rank GREATER 1)
    string(APPEND symbol "_v${rank}")
  endif()
  string(APPEND driver_lines "WARPCHECK_DRIVER_SYMBOL(${symbol}${CMAKE_MATCH_3}, ${name}, ${CMAKE_MATCH_2})\n")
endforeach()
file(CONFIGURE OUTPUT driver_symbols.inc CONTENT "${driver_lines}")

list_names(result_names.inc WARPCHECK_RESULT cuda.h "\n +(CUDA_ERROR_[A-Z0-9_]+) += ")
