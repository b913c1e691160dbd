find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

warpcheck_layer(warpcheck_report collection.cpp finding.cpp journal.cpp json.cpp names.cpp sarif.cpp settings.cpp text.cpp)
target_link_libraries(warpcheck_report PRIVATE fmt::fmt-header-only nlohmann_json::nlohmann_json)
