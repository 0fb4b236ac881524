cmake_minimum_required(VERSION 3.10)
project(app C)

find_package(onelock 0.1 REQUIRED)
add_executable(app app.c)
target_link_libraries(app onelock::onelock)

add_executable(app-static app.c)
target_link_libraries(app-static onelock::static)
