# Writes SOURCE, a C++ file that holds the bytes of FONT.
file(READ ${FONT} hex HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
file(WRITE ${SOURCE} "namespace foveal::image {\nextern const unsigned char kLabelFont[] = \"${escaped}\";\n}\n")
