;; Short-lived trees beside a large long-lived one, on one thread or several.
;; Arguments: a size in percent, and the number of threads.
(use-modules (ice-9 threads))

(define percent (string->number (cadr (command-line))))
(define threads (string->number (caddr (command-line))))

(define (tree depth)
  (if (zero? depth) (cons 1 2) (cons (tree (1- depth)) (tree (1- depth)))))

(define (size node)
  (if (pair? node) (+ 1 (size (car node)) (size (cdr node))) 0))

(define (churn forest rounds)
  (let loop ((round 0) (total 0))
    (if (= round rounds)
        total
        (begin
          (vector-set! forest (modulo (* round 7) (vector-length forest)) (tree 14))
          (loop (1+ round) (+ total (apply + (map (lambda (_) (size (tree 9))) (iota 200)))))))))

(define (work)
  (let* ((forest (list->vector (map (lambda (_) (tree 14)) (iota (quotient (* 4 percent) threads)))))
         (total (churn forest (quotient (* 3 percent) threads))))
    (cons total (apply + (map size (vector->list forest))))))

(write (if (= threads 1)
           (work)
           (map join-thread (map (lambda (_) (call-with-new-thread work)) (iota threads)))))
(newline)
