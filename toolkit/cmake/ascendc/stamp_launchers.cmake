# Ninja notices a changed file only if a rule names it, and the launcher headers' names are not known in advance.
# So each of them includes this stamp, which changes when any of them does.
file(GLOB headers "${folder}/*.h")
set(text "")
foreach(header IN LISTS headers)
  file(MD5 "${header}" digest)
  string(APPEND text "/* ${digest} */\n")
endforeach()
file(WRITE "${folder}/launchers.new" "${text}")
configure_file("${folder}/launchers.new" "${folder}/launchers.stamp" COPYONLY)
file(REMOVE "${folder}/launchers.new")
