# The command and its CPU device. A project that fetches warpcheck adds this folder only if it registers a
# test, so that users of the library alone need none of the device's dependencies.
set(PROJECT_SOURCE_DIR "${warpcheck_SOURCE_DIR}")
set(PROJECT_BINARY_DIR "${warpcheck_BINARY_DIR}")
get_directory_property(PROJECT_VERSION DIRECTORY "${warpcheck_SOURCE_DIR}" DEFINITION PROJECT_VERSION)
include(GNUInstallDirs)
include(../Targets.cmake)

# Another project's debug build should not make its checks ten times slower.
if(NOT CMAKE_SOURCE_DIR STREQUAL warpcheck_SOURCE_DIR)
  add_compile_options(-O3)
endif()

foreach(layer ptx debuginfo machine detect loader device api rewrite gpu cli selftest)
  add_subdirectory("${warpcheck_SOURCE_DIR}/src/${layer}" "${warpcheck_BINARY_DIR}/src/${layer}")
endforeach()
add_subdirectory("${warpcheck_SOURCE_DIR}/python" "${warpcheck_BINARY_DIR}/python")
add_executable(warpcheck::command ALIAS warpcheck_command)

install(TARGETS warpcheck_command EXPORT warpcheckCommand)
install(EXPORT warpcheckCommand NAMESPACE warpcheck:: DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/warpcheck")
install(FILES "${warpcheck_SOURCE_DIR}/docs/warpcheck.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES "${warpcheck_SOURCE_DIR}/docs/schema/report.schema.json" DESTINATION "${CMAKE_INSTALL_DATADIR}/warpcheck")
