#pragma once

/* Declares `symbol` as the text of a file, which goes into the binary. The Makefile must name the file as something
 * that the object depends on. */
#define EMBED(symbol, path)                                                                                            \
    __asm__(".pushsection .rodata\n" #symbol ": .incbin \"" path "\"\n.byte 0\n.popsection");                          \
    extern const char symbol[] __attribute__((visibility("hidden"))) /* NOLINT(bugprone-macro-parentheses) */
