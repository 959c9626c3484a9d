find_package(Protobuf CONFIG REQUIRED)

file(GLOB schemas CONFIGURE_DEPENDS schemas/*.proto)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/schemas)
file(MAKE_DIRECTORY ${generated})
list(TRANSFORM schemas REPLACE ".*/(.*)\\.proto" "${generated}/\\1.pb.cc" OUTPUT_VARIABLE parsers)
list(TRANSFORM parsers REPLACE "cc$" "h" OUTPUT_VARIABLE headers)
add_custom_command(OUTPUT ${parsers} ${headers} DEPENDS ${schemas}
                   COMMAND protobuf::protoc -I${CMAKE_CURRENT_SOURCE_DIR}/schemas --cpp_out=${generated} ${schemas})
set_source_files_properties(${parsers} PROPERTIES COMPILE_OPTIONS -w)

add_library(uncanny_importers MODULE ${sources} ${parsers})
target_include_directories(uncanny_importers PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(uncanny_importers SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(uncanny_importers PRIVATE -O1)
target_link_libraries(uncanny_importers PRIVATE uncanny fmt::fmt protobuf::libprotobuf)
target_precompile_headers(uncanny_importers PRIVATE <google/protobuf/message.h> <google/protobuf/generated_message_reflection.h>
                          <fmt/ranges.h> <filesystem>)
uncanny_part(uncanny_importers)
