# Installs the library, for find_package(warpcheck).
include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/warpcheck")

install(TARGETS warpcheck warpcheck_gtest warpcheck_opencl warpcheck_sycl EXPORT warpcheckTargets COMPONENT library)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/warpcheck" TYPE INCLUDE COMPONENT library)
install(EXPORT warpcheckTargets NAMESPACE warpcheck:: DESTINATION "${package_dir}" COMPONENT library)

configure_package_config_file("${CMAKE_CURRENT_LIST_DIR}/warpcheckConfig.cmake.in"
                              "${PROJECT_BINARY_DIR}/warpcheckConfig.cmake" INSTALL_DESTINATION "${package_dir}")
write_basic_package_version_file("${PROJECT_BINARY_DIR}/warpcheckConfigVersion.cmake" COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/warpcheckConfig.cmake" "${PROJECT_BINARY_DIR}/warpcheckConfigVersion.cmake"
        DESTINATION "${package_dir}" COMPONENT library)
