#if NATS
  import CNATS
  import Synchronization

  extension Client {
    private struct Spent: @unchecked Sendable { let handle: OpaquePointer? }

    private static let spent: Mutex<[Spent]> = Mutex([])

    /// Destroys a message that has been read. The C client frees each on a thread of its own, and waking that costs more
    /// than a small message does. So up to 63 small ones wait here, for the whole process, and go together.
    static func dispose(of message: OpaquePointer?) {
      guard natsMsg_GetDataLength(message) <= 4096 else { return natsMsg_Destroy(message) }
      let message = Spent(handle: message)
      spent.withLock { spent in
        spent.append(message)
        guard spent.count == 64 else { return }
        for message in spent { natsMsg_Destroy(message.handle) }
        spent.removeAll(keepingCapacity: true)
      }
    }
  }
#endif
