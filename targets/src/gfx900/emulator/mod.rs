//! A strict gfx900 emulator, written from the manual.
