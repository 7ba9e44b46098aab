;; Guile's optimizing compiler, on modules of its own library. Argument: a size in percent.
(use-modules (system base compile) (rnrs bytevectors) (srfi srfi-1))

(define percent (string->number (cadr (command-line))))
(define modules '("ice-9/q" "ice-9/getopt-long" "srfi/srfi-69" "ice-9/vlist"))

(for-each (lambda (name)
            (call-with-input-file (%search-load-path name)
              (lambda (port)
                (format #t "~a ~a\n" name (bytevector-length (read-and-compile port))))))
          (take (apply circular-list modules) (max 1 (quotient (* percent (length modules)) 100))))
