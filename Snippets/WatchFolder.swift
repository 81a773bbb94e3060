// Prints the changes to a folder's files, or to those that are named: swift run WatchFolder DIR [NAME…]
import Foundation
import Observable

enum FileChange: String {
  case created, modified, removed
}

protocol FileObserver: AnyObject {
  func file(_ name: String, was change: FileChange)
}

func stop(_ message: String, status: Int32 = 1) -> Never {
  FileHandle.standardError.write(Data("WatchFolder: \(message)\n".utf8))
  exit(status)
}

#if os(Linux)
  /// Publishes each change under the file's name, and to unkeyed observers too.
  final class FolderWatcher: KeyedObservableThread {
    private static let changes: [(mask: Int32, change: FileChange)] = [
      (IN_CREATE | IN_MOVED_TO, .created), (IN_MODIFY | IN_ATTRIB, .modified), (IN_DELETE | IN_MOVED_FROM, .removed),
    ]

    private let path: String
    private let descriptor: Int32 = inotify_init()

    init(path: String) {
      self.path = path
      super.init()
      let mask = Self.changes.reduce(IN_ONLYDIR | IN_DELETE_SELF | IN_MOVE_SELF) { $0 | $1.mask }
      if descriptor < 0 || inotify_add_watch(descriptor, path, UInt32(mask)) < 0 {
        stop("cannot watch '\(path)': \(String(cString: strerror(errno)))")
      }
    }

    override func main() {
      var bytes = [UInt8](repeating: 0, count: 64 << 10)
      while isExecuting {
        let count = read(descriptor, &bytes, bytes.count)
        if count < 0, errno != EINTR { stop("cannot read changes: \(String(cString: strerror(errno)))") }
        var offset = 0
        while offset < count {
          let event = bytes.withUnsafeBytes { $0.loadUnaligned(fromByteOffset: offset, as: inotify_event.self) }
          let nameStart = offset + MemoryLayout<inotify_event>.size
          offset = nameStart + Int(event.len)
          publish(
            Int32(event.mask), name: String(decoding: bytes[nameStart..<offset].prefix { $0 != 0 }, as: UTF8.self))
        }
      }
    }

    private func publish(_ mask: Int32, name: String) {
      if mask & (IN_DELETE_SELF | IN_MOVE_SELF | IN_UNMOUNT | IN_Q_OVERFLOW) != 0 {
        let message = mask & IN_Q_OVERFLOW != 0 ? "changes came too fast, and some were lost" : "'\(path)' is gone"
        Task { @MainActor in stop(message) }  // After the changes that are still on their way there.
        return cancel()
      }
      guard !name.isEmpty, let change = Self.changes.first(where: { $0.mask & mask != 0 })?.change else { return }
      withKeyedObservers(key: name) { (name, observer: any FileObserver) in observer.file(name, was: change) }
      withObservers { (observer: any FileObserver) in observer.file(name, was: change) }
    }
  }

  final class Printer: FileObserver {
    func file(_ name: String, was change: FileChange) {
      print(change.rawValue, name)
      fflush(nil)  // A pipe would hold the line back.
    }
  }

  let usage: String = "usage: WatchFolder DIR [NAME…]"
  guard let folder = CommandLine.arguments.dropFirst().first, folder != "--help" else { stop(usage, status: 2) }
  let names: [String] = Array(CommandLine.arguments.dropFirst(2))
  if let path = names.first(where: { $0.contains("/") }) { stop("'\(path)' is a path; give a file's name", status: 2) }

  let watcher: FolderWatcher = FolderWatcher(path: folder)
  let printer: Printer = Printer()
  // It is added on the main thread, so it is called on the main actor.
  if names.isEmpty { watcher.addObserver(printer) } else { watcher.addKeyedObserver(keys: names, printer) }
  watcher.start()
  FileHandle.standardError.write(Data("Watching \(folder). Press Control-C to stop.\n".utf8))
  dispatchMain()
#else
  stop("this example uses inotify, which only Linux has")
#endif
