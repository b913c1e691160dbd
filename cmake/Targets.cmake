# The build tree mirrors the installed one, so the command finds its device the same way in both.
set(WARPCHECK_DEVICE_DIR "${CMAKE_INSTALL_LIBDIR}/warpcheck")

# Gives a target of this project its language level, include root and warnings.
function(warpcheck_configure target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>")
  if(WARPCHECK_WERROR)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Werror>)
  endif()
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_EXTENSIONS OFF CXX_STANDARD 20
                                             CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

# Most of a file's compile time goes on headers, so the files of a folder are compiled as one. Their private
# names must therefore differ. -DCMAKE_UNITY_BUILD=OFF compiles each alone.
function(warpcheck_compile_by_folder target)
  if(DEFINED CMAKE_UNITY_BUILD)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source OUTPUT_VARIABLE path)
    cmake_path(GET path PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${name})
  endforeach()
endfunction()

# For code that takes little of a run's time. Light optimisation compiles it in about half the time.
function(warpcheck_optimise_lightly target)
  target_compile_options(${target} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-Og>)
endfunction()

# One folder of src/ as a static library.
function(warpcheck_layer target)
  add_library(${target} STATIC ${ARGN})
  warpcheck_configure(${target})
  warpcheck_compile_by_folder(${target})
endfunction()
