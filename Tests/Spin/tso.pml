/* Total store order, as on x86-64: each thread's stores wait in a first-in, first-out buffer, and reach memory
   at any later time. No thread in these models loads what it stored itself, so loads just read memory.
   Define THREADS and WORDS first. */

byte memory[WORDS];
chan buffer[THREADS] = [4] of { byte, byte };
hidden byte word_, value_;
byte thread_;

#define store(thread, word, value) buffer[thread] ! word, value
#define fence(thread) empty(buffer[thread])

active [THREADS] proctype drain() {
end:
  do
  :: d_step { nempty(buffer[_pid]) -> buffer[_pid] ? word_, value_; memory[word_] = value_ }
  od
}

inline membarrier() {
  atomic {
    do
    :: thread_ < THREADS && len(buffer[thread_]) > 0 ->
       d_step { buffer[thread_] ? word_, value_; memory[word_] = value_ }
    :: thread_ < THREADS && len(buffer[thread_]) == 0 -> thread_++
    :: else -> break
    od;
    thread_ = 0
  }
}
